"""How messages are worded."""

from pydantic import BaseModel, ConfigDict, DirectoryPath, Field


class MessageSettings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, str_strip_whitespace=True, use_attribute_docstrings=True)

    brand: str = Field(default="", max_length=40)
    """Your name as travellers know it. It opens each text and heads each email and page."""
    default_locale: str = "en"
    """For a contact with no locale, or with one whose language has no templates."""
    templates: DirectoryPath | None = None
    """A folder of templates. Each file in it replaces the built-in one of the same name, or adds a language."""
    max_sms_segments: int = Field(default=6, ge=4, le=10)
    """The longest text, with its links. A text that would be longer gives up detail until it fits."""
