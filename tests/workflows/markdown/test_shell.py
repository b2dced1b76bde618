"""Real bash is the judge of what a filled command means."""

import subprocess

import pytest

from burnish.workflows.markdown.parameters import fill_command

VALUES = ["", "two  words *", 'it\'s "so" \\', "$(touch ran) `touch ran`; touch ran\nEOF\n# $HOME {{x}}"]
PLACES = {
    "show {{x}}": "<%s>",
    'show "{{x}}"': "<%s>",
    "show '{{x}}'": "<%s>",
    "show $'\\'{{x}}\\n'": "<'%s\n>",
    "show a{{x}}b {{ x }}": "<a%sb><%s>",
    'show "it\'s {{x}}" \'say "{{x}}"\' \\" {{x}}': '<it\'s %s><say "%s"><"><%s>',
    'show "$(show {{x}} "{{x}}")" {{x}}': "<<%s><%s>><%s>",
    'show "`show {{x}}`"': "<<%s>>",
    'show "${{x}}" "\\{{x}}" \'^a$\' {{x}}': "<$%s><\\%s><^a$><%s>",
    "# it's {{x}}\nshow a#b {{x}}": "<a#b><%s>",
    "cat <<EOF\nit's {{x}}\nEOF\nshow {{x}}": "it's %s\n<%s>",
    "cat <<'EOF'\nit's\nEOF\n(show $((1<<2)) {{x}})": "it's\n<4><%s>",
    "cat <<< {{x}}": "%s\n",
}


def run(command, folder, **values):
    script = f"show() {{ printf '<%s>' \"$@\"; }}\n{fill_command(command, values).script}"
    return subprocess.run(["bash", "-c", script], cwd=folder, capture_output=True, text=True, check=True).stdout


@pytest.mark.parametrize("command", PLACES)
def test_a_value_stays_one_word_and_is_never_run(command, tmp_path):
    printed = [run(command, tmp_path, x=value) for value in VALUES]
    assert printed == [PLACES[command].replace("%s", value) for value in VALUES] and not (tmp_path / "ran").exists()


def test_a_placeholder_that_is_the_whole_command_is_the_command(tmp_path):
    assert run("{{x}}", tmp_path, x="show a && show b") == "<a><b>"


def test_a_number_works_in_arithmetic(tmp_path):
    assert run("[[ {{n}} -gt 1 ]] && show $(( ({{n}} + 1) * 2 ))", tmp_path, n="2") == "<6>"


@pytest.mark.parametrize(
    "command", ["echo $(( {{x}} ))", "(( {{x}} ))", '[[ 1 -eq "{{x}}" ]]', "cat <<'EOF'\n{{x}}\nEOF"]
)
def test_a_place_where_a_value_could_not_stay_text_is_refused(command):
    with pytest.raises(ValueError, match=r"\{\{x\}\} is"):
        fill_command(command, {"x": "a[$(touch ran)]"})


def test_people_are_shown_the_values():
    assert fill_command('grep {{x}} "{{x}}.txt"', {"x": "a b"}).shown == "grep 'a b' \"a b.txt\""
