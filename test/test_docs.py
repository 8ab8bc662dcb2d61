import re
import runpy

import pytest

from support.makers import CHECKOUT, Reference

PAGES = [CHECKOUT / "README.md", CHECKOUT / "CONTRIBUTING.md", *sorted(CHECKOUT.glob("docs/*.md"))]


def test_the_parameters_page_is_up_to_date():
    wanted = runpy.run_path(str(CHECKOUT / "docs/update.py"))["parameters_page"]()
    assert (CHECKOUT / "docs/parameters.md").read_text() == wanted, (
        "run: ./run exec python docs/update.py"
    )


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    links = re.findall(r"\]\((?!https?:)([^)#]+)[^)]*\)", page.read_text())
    assert [link for link in links if not (page.parent / link).exists()] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_to_a_heading_finds_it(page):
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#([^)]+)\)", page.read_text()):
        headings = re.findall(r"^#+ (.*)", (page.parent / (file or page.name)).read_text(), re.M)
        assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


def test_the_readme_lists_every_page():
    readme = (CHECKOUT / "README.md").read_text()
    assert [page.name for page in PAGES[1:] if f"{page.name})" not in readme] == []


def test_the_python_example_moves_the_tool_where_it_says():
    names = {}
    exec(
        re.search(r"```python\n(.*?)```", (CHECKOUT / "docs/python.md").read_text(), re.DOTALL)[1],
        names,
    )
    tool = Reference(names["converter"].robot.urdf.text).pose(
        "left_gripper_tcp", names["joints"], "torso"
    )
    assert tool[:3, 3] == pytest.approx([0.55, 0.38, 0.33], abs=1e-4)
    assert names["arms"]["L"].gripper == pytest.approx(0.02)
