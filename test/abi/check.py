# SPDX-License-Identifier: BSD-3-Clause
"""Holds every constant, offset, size and prototype of mca/abi against Open MPI's own headers.

usage: check.py COMPILER FLAG...

The headers name each thing's counterpart in a comment (see mca/abi/series.h). This turns those
comments into assertions for the compiler. A member or constant without one is a failure.
"""

import re
import subprocess
import sys
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[2]
INCLUDES = "".join(
    f'#include "mca/abi/{path.name}"\n' for path in sorted(SOURCE.glob("mca/abi/*.h"))
)
# With the comments marked, a declaration is followed by its counterpart between two @.
NOTE = r"\s*(?:@([^@]*)@)?"


def our_text(compiler):
    """The declarations that apply to this host, without their other comments."""
    command = [*compiler, "-E", "-CC", "-dD", "-x", "c", "-"]
    lines, ours = [], False
    for line in subprocess.check_output(command, input=INCLUDES, text=True).splitlines():
        if marker := re.match(r'# \d+ "(.*)"', line):
            ours = "mca/abi/" in marker[1]
        elif ours:
            lines.append(line)
    text = re.sub(r"/\* = (.*?) \*/", r"@\1@", "\n".join(lines))
    return re.sub(r"/\*.*?\*/", "", text, flags=re.S)


class Checks:
    def __init__(self, text):
        self.text = text
        self.assertions = {}
        self.unchecked = []
        notes = re.findall(r"^struct (\w+)\s*[{;]\s*@([^@,]*)", text, re.M)
        self.real_types = {name: real for name, real in notes if real != "symbols"}
        self.typedefs = re.findall(r"^typedef [^;]*?(\w+)\([^;]*;", text, re.M)
        self.prologue = [
            self.translate(line) for line in re.findall(r"^typedef [^;]*;", text, re.M)
        ]
        self.add_constants()
        for name, note, body in re.findall(rf"^struct (\w+) {{{NOTE}(.*?)^}}", text, re.M | re.S):
            self.add_structure(name, note, body)

    def translate(self, declaration):
        """The same declaration in Open MPI's types, so that the compiler can compare it."""
        declaration = re.sub(
            r"struct (\w+)", lambda m: self.real_types.get(m[1], m[0]), declaration
        )
        return re.sub(rf"\b({'|'.join(self.typedefs)})\b", r"translated_\1", declaration)

    def add_constants(self):
        for body in re.findall(r"^enum {(.*?)^}", self.text, re.M | re.S):
            for name, real in re.findall(rf"(ABI_\w+) = [^@\n]*{NOTE}", body):
                if real:
                    self.assertions[name] = f"(long) {name} == (long) ({real})"
                else:
                    self.unchecked.append(name)
        for name, real in re.findall(r'^#define (ABI_\w+) ".*" *(?:@(.*)@)?', self.text, re.M):
            if real:
                self.assertions[name] = f"__builtin_strcmp({name}, {real}) == 0"
            else:
                self.unchecked.append(name)

    def add_structure(self, name, note, body):
        real, _, extent = note.partition(", ")
        if not real:
            self.unchecked.append(name)
            return
        if real == "unchecked":
            return
        if real != "symbols":
            relation = {"": "<=", "whole": "==", "with room": ">="}[extent]
            self.assertions[f"size of {name}"] = f"sizeof(struct {name}) {relation} sizeof({real})"
        for declaration, counterpart in re.findall(rf"\s*([^;@]+);{NOTE}", body):
            member = re.search(r"\(\*+(\w+)\)|(\w+)(\[.*\])?$", declaration)
            member = member[1] or member[2]
            if real == "symbols":
                self.add_type(member, declaration, member, f"&{member}")
            elif counterpart:
                self.add_member(name, real, declaration, member, counterpart)
            elif not member.startswith("unread"):
                self.unchecked.append(f"{name}.{member}")

    def add_member(self, name, real, declaration, member, counterpart):
        ours, theirs = f"((struct {name} *) 0)->{member}", f"(({real} *) 0)->{counterpart}"
        self.assertions[f"place of {name}.{member}"] = (
            f"offsetof(struct {name}, {member}) == offsetof({real}, {counterpart})"
            f" && sizeof({ours}) == sizeof({theirs})"
        )
        if "(" in declaration or declaration.split()[0] in self.typedefs:
            self.add_type(f"{name}.{member}", declaration, member, theirs)

    def add_type(self, title, declaration, member, theirs):
        holder = f"holder_{len(self.prologue)}"
        self.prologue.append(f"extern struct {{ {self.translate(declaration)}; }} {holder};")
        self.assertions[f"type of {title}"] = (
            f"__builtin_types_compatible_p(__typeof__({holder}.{member}), __typeof__({theirs}))"
        )

    def failures(self, compiler):
        lines = ['#include "test/abi/real.h"', INCLUDES, *self.prologue]
        lines += [f'_Static_assert({test}, "<{name}>");' for name, test in self.assertions.items()]
        result = subprocess.run(
            [*compiler, "-fsyntax-only", "-w", "-x", "c", "-"],
            input="\n".join(lines),
            capture_output=True,
            text=True,
            check=False,
        )
        errors = re.findall(r"error: (.*)", result.stderr)
        if result.returncode != 0 and not errors:
            errors = [result.stderr]
        return [re.sub(r'.*"<(.*)>".*', r"the \1 differs", error) for error in errors] + [
            f"{name} names no counterpart" for name in self.unchecked
        ]


# Each kind of mistake, as a change to the declarations that the check has to notice.
MISTAKES = {
    "a wrong constant": ("@OPAL_ERR_UNREACH@", "@OPAL_ERR_NOT_SUPPORTED@"),
    "a wrong offset": ("@btl_latency@", "@btl_bandwidth@"),
    "a wrong size": ("@mca_base_var_t@", "@mca_base_var_t, whole@"),
    "a wrong callback": ("int abi_finalize(", "long abi_finalize("),
    "a wrong prototype": ("(*mca_base_var_deregister)(int", "(*mca_base_var_deregister)(long"),
    "a member without a counterpart": ("@btl_latency@", ""),
}


def main():
    compiler = sys.argv[1:]
    text = our_text(compiler)
    checks = Checks(text)
    failures = checks.failures(compiler)
    if not failures:
        failures = [
            f"the check overlooks {mistake}"
            for mistake, (right, wrong) in MISTAKES.items()
            if not Checks(text.replace(right, wrong)).failures(compiler)
        ]
    for failure in failures:
        print(f"FAIL {failure}")
    passed = max(0, len(checks.assertions) - len(failures))
    print(f"{passed} passed, {len(failures)} failed")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
