"""Numbers in Chinese words, as documents show them and as people search for them."""

#: The ten digits, and then the words for ten, a hundred and a thousand.
CHINESE, FINANCIAL = "零一二三四五六七八九十百千", "零壹贰叁肆伍陆柒捌玖拾佰仟"


def in_words(number: int, digits: str = CHINESE) -> str:
    """As it is read aloud: 一百零五. Only on a cheque does ten have a one before it."""
    words = _in_words(number, digits) or digits[0]
    return words[1:] if words.startswith("一十") else words


def _in_words(number: int, digits: str) -> str:
    units = {10**8: "亿", 10**4: "万", 1000: digits[12], 100: digits[11], 10: digits[10]}
    for value, unit in units.items():
        if number >= value:
            many, rest = divmod(number, value)
            return (
                _in_words(many, digits)
                + unit
                + digits[0] * (0 < rest < value // 10)
                + _in_words(rest, digits)
            )
    return digits[number] if number else ""
