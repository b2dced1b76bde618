"""Jupyter notebooks, whose outputs can be a thousand times the size of their code."""

from pydantic import BaseModel, ValidationError


class _Cell(BaseModel):
    cell_type: str
    source: list[str] | str


class _Notebook(BaseModel):
    cells: list[_Cell]


def notebook_source(text: str) -> str | None:
    """The cells one after another, or None for anything that is not a notebook."""
    try:
        cells = _Notebook.model_validate_json(text).cells
    except ValidationError:
        return None
    return "".join(f"# %% [{cell.cell_type}]\n{''.join(cell.source)}\n\n" for cell in cells)
