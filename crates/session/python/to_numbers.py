import pandas as pd


def to_numbers(cells: pd.Series, decimal: str = ".") -> pd.Series:
    """The first number in each cell. Brackets around it make it negative."""
    text = cells.astype("string[python]").str.replace("[\u2212\u2013]", "-", regex=True)
    marks = ",'" if decimal == "." else ".'"
    text = text.str.replace(
        rf"(?<=\d)[{marks} ](?=\d{{3}}(?!\d))|(?<=\d),(?=\d\d,)", "", regex=True
    )
    number = r"^(\D*?)(\d*\.?\d+) ?(?:([kKMB]|bn|thousand|million|billion)\b)?"
    parts = text.str.replace(decimal, ".").str.extract(number)
    powers = {"k": 3, "K": 3, "thousand": 3, "M": 6, "million": 6, "B": 9, "bn": 9, "billion": 9}
    size = (parts[1] + "e" + parts[2].map(powers).fillna(0).astype(int).astype(str)).astype(float)
    size = size.mask(parts[0].str.contains("[-(]", na=False), -size)
    return size.astype(int) if (size % 1 == 0).all() and size.abs().max() < 2**53 else size
