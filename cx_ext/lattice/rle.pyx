"""The body of a run-length encoded pattern, without its header, comments or final mark."""
from libc.stdint cimport int64_t, uint8_t
from libc.stdlib cimport free

from cx_ext.common.memory cimport poll, resize


cdef struct Text:
    char* letters
    Py_ssize_t size, room, line  # where the last line begins


def decode(const uint8_t[::1] text, int64_t[:, ::1] places, uint8_t[::1] states, int64_t limit):
    """Returns the number of live cells, and lists their rows and columns and their states unless these are None.

    A ValueError has the position of the fault and its cause. No row or column may pass `limit`.
    """
    cdef int64_t row = 0, column = 0, live = 0, count = -1, state, prefix = 0, j
    cdef Py_ssize_t i
    cdef uint8_t c
    for i in range(text.shape[0]):
        c = text[i]
        if c <= c" ":
            continue
        if c"0" <= c <= c"9" and not prefix:
            count = 10 * max(count, 0) + c - c"0"
            if count > limit:
                raise ValueError(i, f"a run count is past the limit of {limit:,}")
            continue
        if c"p" <= c <= c"y" and not prefix and i + 1 < text.shape[0] and c"A" <= text[i + 1] <= c"X":
            prefix = c - c"p" + 1
            continue
        count = max(count, 1)
        if c == c"$":
            row, column = row + count, 0
        elif c == c"b" or c == c".":
            column += count
        elif c == c"o" or c"A" <= c <= c"X":
            state = 1 if c == c"o" else 24 * prefix + c - c"A" + 1
            if state > 255:
                raise ValueError(i, f"there is no state {state}")
            for j in range(0 if places is None else count):
                places[live + j, 0], places[live + j, 1], states[live + j] = row, column + j, state
            column, live = column + count, live + count
        else:
            raise ValueError(i, f"{chr(c)!r} is no state")
        if max(row, column) > limit:
            raise ValueError(i, f"the pattern is past the limit of {limit:,} cells a side")
        count, prefix = -1, 0
    return live


cdef int add_run(Text* text, int64_t count, char prefix, char letter) except -1:
    """Lines have at most 70 characters, and end after a whole run."""
    cdef char backwards[24]
    cdef int n = 1 + (prefix != 0)
    backwards[0], backwards[1] = letter, prefix
    count *= count > 1
    while count:
        backwards[n], count, n = c"0" + count % 10, count // 10, n + 1
    if text.size + 32 > text.room:
        text.room = 2 * text.room + 4096
        resize(&text.letters, text.room, 1)
    if text.size + n - text.line > 70:
        text.letters[text.size] = c"\n"
        text.size = text.line = text.size + 1
    while n:
        n -= 1
        text.letters[text.size] = backwards[n]
        text.size += 1
    return 0


def encode(const int64_t[:, :] places, const uint8_t[::1] states, bint binary):
    """The body, with its final mark, for live cells in reading order."""
    cdef Text text = Text(NULL, 0, 0, 0)
    cdef Py_ssize_t i = 0, n = states.shape[0], count, work = 0
    cdef int64_t row = 0, column = 0
    cdef int state, prefix
    try:
        while i < n:
            if places[i, 0] > row:
                add_run(&text, places[i, 0] - row, 0, c"$")
                row, column = places[i, 0], 0
            if places[i, 1] > column:
                add_run(&text, places[i, 1] - column, 0, c"b" if binary else c".")
            column, state, count = places[i, 1], states[i], 1
            while i + count < n and states[i + count] == state:
                if places[i + count, 0] != row or places[i + count, 1] != column + count:
                    break
                count += 1
            prefix = c"p" + (state - 25) // 24 if state > 24 else 0
            add_run(&text, count, prefix, c"o" if binary else c"A" + (state - 1) % 24)
            i, column = i + count, column + count
            poll(&work, count)
        add_run(&text, 1, 0, c"!")
        return text.letters[:text.size]
    finally:
        free(text.letters)
