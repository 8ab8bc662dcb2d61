import re

from support.makers import CHECKOUT


def documented(page, language):
    """The one example in that language on a page of the manual."""
    text = (CHECKOUT / "docs" / page).read_text()
    (example,) = re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)
    return example
