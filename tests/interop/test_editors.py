"""Neovim itself, and the other editors' commands with their variables filled in."""

import json
import re
import shlex

import pytest

FILE = "db/my views/größe.sql"
BEFORE = "SELECT '😀😀😀😀😀😀 größer' AS label, "
LINE = BEFORE + "status, total_amount FROM shop.orders;"


@pytest.fixture
def cursor(shop):
    """The file, with the cursor on `status`: counting in a wrong unit lands elsewhere."""
    shop.write(FILE, f"CREATE VIEW labels AS\n{LINE}\n")
    return {
        "file": str(shop.root / FILE),
        "byte": str(len(BEFORE.encode()) + 1),
        "utf16": str(len(BEFORE.encode("utf-16-le")) // 2 + 6),
        "char": str(len(BEFORE) + 1),
    }


def assert_traced_outside(shop, report):
    assert "LINEAGE: shop.orders.status" in report
    assert f"{FILE}:2" in report
    assert not list(shop.root.rglob("*.svg"))
    assert [path.name for path in shop.cache.rglob("*.svg")] == ["lineage-shop.orders.status.svg"]


def filled(text, variables):
    return re.sub("|".join(map(re.escape, variables)), lambda found: variables[found[0]], text)


def quickfix_after(shop, *commands):
    shop.write(".nvim.lua", "vim.g.ours = 'kept'\nreturn true\n")
    shop.init("neovim")
    dump = """lua vim.fn.writefile({vim.json.encode({vim.g.ours, vim.tbl_map(function(item)
        return {item.text, item.bufnr > 0 and vim.fn.bufname(item.bufnr) or '', item.lnum}
        end, vim.fn.getqflist())})}, '../quickfix.json')""".replace("\n", " ")
    steps = ["luafile .nvim.lua", *commands, dump, "qall!"]
    shop.run("nvim", "--headless", "--clean", "-n", FILE, *(f"+{step}" for step in steps))
    ours, items = json.loads(shop.read("../quickfix.json"))
    assert ours == "kept"
    return items


def test_neovim_traces_the_column_under_the_cursor(shop, cursor):
    items = quickfix_after(shop, f"call cursor(2, {cursor['byte']})", "Lineage")
    assert_traced_outside(shop, "\n".join(text for text, _, _ in items))
    places = {(file, line) for _, file, line in items}
    assert {(FILE, 2), ("db/migration/V1__create_orders.sql", 12)} <= places


@pytest.mark.usefixtures("cursor")
def test_neovim_asks_when_a_name_is_ambiguous(shop):
    pick_last = "lua vim.ui.select = function(items, _, chosen) chosen(items[#items]) end"
    items = quickfix_after(shop, pick_last, "Lineage total_amount")
    assert items[0][0] == "LINEAGE: shop.orders.total_amount"
    assert {("refunds/store.go", 7), ("sync/crm.yaml", 5)} <= {(f, n) for _, f, n in items}


def without_comments(text):
    return json.loads(re.sub(r"//.*", "", text))


def test_the_vscode_task_runs_beside_the_users_own(shop, cursor):
    own = '{\n  // ours\n  "version": "2.0.0",\n  "tasks": [{"label": "build"}] // slow\n}\n'
    shop.write(".vscode/tasks.json", own)
    shop.init("vscode")
    text = shop.read(".vscode/tasks.json")
    assert "// ours" in text
    assert "// slow" in text
    build, task = without_comments(text)["tasks"]
    assert build == {"label": "build"}
    assert (task["type"], task["options"]["cwd"]) == ("process", "${workspaceFolder}")
    variables = {
        "${file}": cursor["file"],
        "${lineNumber}": "2",
        "${columnNumber}": cursor["utf16"],
    }
    done = shop.run(task["command"], *(filled(argument, variables) for argument in task["args"]))
    assert_traced_outside(shop, done.stdout)


def test_the_zed_task_runs_beside_the_users_own(shop, cursor):
    shop.write(".zed/tasks.json", '// ours\n[{"label": "build", "command": "make"}]\n')
    shop.init("zed")
    text = shop.read(".zed/tasks.json")
    assert text.startswith("// ours\n")
    build, task = without_comments(text)
    assert build == {"label": "build", "command": "make"}
    variables = {"$ZED_FILE": cursor["file"], "$ZED_ROW": "2", "$ZED_COLUMN": cursor["byte"]}
    assert_traced_outside(shop, shop.run("sh", "-c", filled(task["command"], variables)).stdout)


def test_the_manuals_jetbrains_arguments_run(shop, cursor):
    manual = (shop.source / "docs" / "integrations.md").read_text()
    [arguments] = re.findall(r"\| Arguments \| `(.*)` \|", manual)
    variables = {
        "$FilePath$": cursor["file"],
        "$LineNumber$": "2",
        "$ColumnNumber$": cursor["char"],
    }
    done = shop.run("lineage", *shlex.split(filled(arguments, variables)))
    assert_traced_outside(shop, done.stdout)


@pytest.mark.parametrize("editor", ["vscode", "zed"])
def test_a_task_file_that_cannot_be_read_is_left_alone(shop, editor):
    shop.write(f".{editor}/tasks.json", '{"tasks": [ // cut off')
    done = shop.run("lineage", "init", editor, status=2)
    assert f".{editor}/tasks.json was left alone: it is not valid JSON" in done.stderr
    assert shop.read(f".{editor}/tasks.json") == '{"tasks": [ // cut off'


def test_bash_completes_with_the_script(shop):
    script = """source <(lineage completions bash)
        COMP_WORDS=(lineage init ne); COMP_CWORD=2; _lineage lineage ne init; echo "${COMPREPLY[@]}"
    """
    assert shop.run("bash", "-c", script).stdout == "neovim\n"
