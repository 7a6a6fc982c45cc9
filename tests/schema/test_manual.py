import re
from pathlib import Path

import hushtable as ht

DOCS = Path(__file__).parents[2] / "docs"


def blocks(page, language):
    return re.findall(f"```{language}\n(.*?)```", (DOCS / page).read_text("utf-8"), re.DOTALL)


def test_the_schema_file_in_the_manual_loads(tmp_path):
    (tmp_path / "schema.toml").write_text(blocks("schemas.md", "toml")[0])
    schema = ht.Schema.load(tmp_path / "schema.toml")
    assert schema["seen"] == ht.Datetime("2020-01-01", grain="day")
    assert schema.rules[0] == ht.Forbidden({"age": ht.Range(high=14), "status": ["married", None]})
