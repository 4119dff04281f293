"""The skill, checked by the specification's reference validator, and its command."""

import re

import pytest
import skills_ref

FOLDER = ".claude/skills/lineage"


@pytest.mark.parametrize("tool", ["claude", "cursor", "copilot"])
def test_front_matter_meets_the_specification(shop, tool):
    shop.init(tool)
    assert skills_ref.validate(shop.root / FOLDER) == []
    assert skills_ref.read_properties(shop.root / FOLDER).name == "lineage"


def run_skill(shop, target, status=0):
    shop.init("claude")
    [command] = re.findall(r"```sh\n(.*)\n```", shop.read(f"{FOLDER}/SKILL.md"))
    return shop.run("sh", "-c", command.replace("TARGET", target), status=status)


@pytest.mark.parametrize(
    ("target", "column"),
    [
        ("orders.total_amount", "shop.orders.total_amount"),
        ("shop.orders.total_amount", "shop.orders.total_amount"),
        ("customer_id in reporting.daily_summary", "reporting.daily_summary.customer_id"),
        ("order_count", "reporting.daily_summary.order_count"),
    ],
)
def test_its_command_traces_each_form_of_target(shop, target, column):
    done = run_skill(shop, target)
    assert done.stdout.startswith(f"LINEAGE: {column}\n")
    assert (shop.root / done.stderr.removeprefix("wrote ").strip()).is_file()


def test_its_command_gives_the_candidates_of_an_ambiguous_name(shop):
    done = run_skill(shop, "total_amount", status=3)
    assert done.stdout.split() == ["archive.closed_orders.total_amount", "shop.orders.total_amount"]
