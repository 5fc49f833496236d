"""Keeps text from a repository from acting on the terminal."""


def printable(line: str) -> str:
    if line.isprintable():
        return line
    return "".join(each if each.isprintable() else "?" for each in line.expandtabs())
