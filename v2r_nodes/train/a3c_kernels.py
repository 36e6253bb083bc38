"""The arithmetic of the paper's network and of Adam.

A3C acts on 16 frames at a time and takes an Adam step every 20. At those sizes torch spends most of its time between
operations, and a run of 5M frames would take hours. The tests hold all of this to torch's autograd and Adam.
Pictures and activations are laid out as [row, column, channel], and weights as [input, output].
"""

import math
from typing import Any

import numpy as np
from numba import njit
from numba.core.registry import cpu_target
from numpy.typing import NDArray

from v2r_nodes.core.scan import SIZE
from v2r_nodes.train.lanes import add, add_scaled, dot, load, store, zeros

FIRST, SECOND = (20, 20, 16), (9, 9, 32)  # what the two convolutions give
HIDDEN = 256
RATE = EPSILON = 0.001
BETAS = (0.9, 0.999)
_AT_REST = np.float32(1e-10)  # momentum below this would move a weight by less than its rounding
f32: Any = np.float32
_kernel = njit(cache=True, fastmath=True, error_model="numpy")
# For what allocates nothing. Counting references to arrays would cost the inner loops more than their arithmetic.
_inner = njit(cache=True, fastmath=True, error_model="numpy", _nrt=False)  # type: ignore[call-overload]


def _grid(*axes: tuple[int, int]) -> NDArray[np.intp]:
    """The offsets of a block of an array, for pairs of (length, stride)."""
    return sum(np.ix_(*(np.arange(length) * stride for length, stride in axes))).ravel()  # type: ignore[union-attr]


# Where each patch begins in a convolution's input, where its values lie from there, and where its result goes.
_HALVES, _HALF_TAPS = _grid((20, 12 * SIZE), (21, 12)), _grid((8, 3 * SIZE), (12, 1))
_EVEN_HALVES, _OUT_1 = _grid((10, 24 * SIZE), (21, 12)), _grid((20, 22 * 16), (21, 16))
_PATCHES_2, _TAPS_2, _BY_32 = _grid((9, 640), (9, 32)), _grid((4, 320), (64, 1)), _grid((96, 32))
_AT_ONCE = 32 if "+avx512f" in cpu_target.target_context.codegen().magic_tuple()[2] else 8  # so that sums fit registers
_SIDE = 23  # of the steps between the first convolution's outputs, with those that begin outside it


@_inner
def _product(a: NDArray, rows: NDArray, inner: NDArray, b: NDArray, c: NDArray, c_rows: NDArray) -> None:
    """c[c_rows[m] + lane] += a[rows[m] + inner[k]] * b[k, lane], summed over k, for 32 lanes.

    With tables in place of strides, this one product is a convolution or its gradient.
    """
    last, zero = len(rows) - 1, zeros(_AT_ONCE)
    for m in range(0, len(rows), 8):
        r0, r1, r2, r3 = rows[m], rows[min(m + 1, last)], rows[min(m + 2, last)], rows[min(m + 3, last)]
        r4, r5, r6, r7 = rows[min(m + 4, last)], rows[min(m + 5, last)], rows[min(m + 6, last)], rows[min(m + 7, last)]
        for lane in range(0, 32, _AT_ONCE):
            s0 = s1 = s2 = s3 = s4 = s5 = s6 = s7 = zero
            for k in range(len(inner)):
                v, tap = load(zero, b, 32 * k + lane), inner[k]
                s0, s1 = add_scaled(s0, v, a, r0, tap), add_scaled(s1, v, a, r1, tap)
                s2, s3 = add_scaled(s2, v, a, r2, tap), add_scaled(s3, v, a, r3, tap)
                s4, s5 = add_scaled(s4, v, a, r4, tap), add_scaled(s5, v, a, r5, tap)
                s6, s7 = add_scaled(s6, v, a, r6, tap), add_scaled(s7, v, a, r7, tap)
            sums = (s0, s1, s2, s3, s4, s5, s6, s7)
            for row in range(8):
                if m + row <= last:
                    at = c_rows[m + row] + lane
                    store(add(load(zero, c, at), sums[row]), c, at)


@_inner
def _repeat(like: Any, bias: NDArray, out: NDArray) -> None:
    for place in range(0, len(out), len(bias)):
        store(load(like, bias, 0), out, place)


@_inner
def _add_up(total: Any, values: NDArray, bias: NDArray) -> None:
    for place in range(0, len(values), len(bias)):
        total = add(total, load(total, values, place))
    store(add(total, load(total, bias, 0)), bias, 0)


@_inner
def _rectify(values: NDArray) -> None:
    for index in range(len(values)):
        values[index] = max(values[index], f32(0))


@_inner
def _halve(value: float) -> Any:
    """The bits of the nearest bfloat16."""
    return np.uint32(f32(value).view(np.uint32) + np.uint32(0x8000)) >> np.uint32(16)


@_inner
def pair_up(low: NDArray, high: NDArray, out: NDArray) -> None:
    for index in range(len(out)):
        out[index] = _halve(low[index]) | _halve(high[index]) << np.uint32(16)


@_inner
def _pair_rows(picture: NDArray, out: NDArray) -> None:
    """Pair each value with the one four rows below. From -1 to 1 in 256 steps, they lose nothing as bfloat16."""
    below, scale = picture[12 * SIZE :], f32(1 / 128)
    for index in range(len(below)):
        low, high = f32(picture[index]) * scale - f32(1), f32(below[index]) * scale - f32(1)
        out[index] = f32(low).view(np.uint32) >> np.uint32(16) | f32(high).view(np.uint32)


@_inner
def colour_forward(
    pictures: NDArray, stacks: NDArray, samples: NDArray, weights: NDArray, bias: NDArray, out: NDArray, room: tuple
) -> None:
    """The first convolution, with weights in bfloat16. `stacks[sample]` lists that sample's rows of `pictures`.

    Each half patch is the right half of one patch and the left half of the next, and is multiplied for both at once.
    """
    paired, padded, _ = room
    for sample in samples:
        _repeat(zeros(16), bias, padded)
        for age, frame in enumerate(stacks[sample]):
            _pair_rows(pictures[frame], paired)
            _product(paired, _HALVES, _HALF_TAPS[:48], weights[age], padded, _OUT_1)
        result = out[sample]
        for row in range(20):
            for index in range(320):
                result[320 * row + index] = max(padded[352 * row + 16 + index], f32(0))


@_inner
def colour_backward(pictures: NDArray, stacks: NDArray, errors: NDArray, slopes: NDArray, room: tuple) -> None:
    paired, _, spread = room
    for sample in range(len(stacks)):
        error = errors[sample]
        for row in range(10):
            for column in range(20):
                at, half = 640 * row + 16 * column, 21 * row + column
                for lane in range(16):
                    pair = _halve(error[at + lane]) | _halve(error[at + 320 + lane]) << np.uint32(16)
                    spread[half, 16 + lane] = spread[half + 1, lane] = pair
        for age, frame in enumerate(stacks[sample]):
            _pair_rows(pictures[frame], paired)
            _product(paired, _HALF_TAPS, _EVEN_HALVES, spread, slopes[age], _BY_32)


@_kernel
def find_corners(
    pictures: NDArray, palette: NDArray, frames: NDArray, counts: NDArray, places: NDArray, jumps: NDArray
) -> None:
    """Keep each picture of palette entries as its mixed second difference, which is zero but at a few hundred corners.

    The picture is the running sum of that along both axes, and so is its convolution, at a tenth of the cost.
    """
    channels, side = palette.shape[1], SIZE + 4
    framed, marks = np.full((SIZE + 2) * side, len(palette) - 1, np.uint16), np.zeros(SIZE * side, np.uint8)
    here, left, above, diagonal, words = framed[side + 1 :], framed[side:], framed[1:], framed, marks.view(np.uint64)
    for index, frame in enumerate(frames):
        for row in range(SIZE):
            line, source = here[row * side :], pictures[index, row]
            for column in range(SIZE):
                line[column] = source[column]
        for at in range(len(marks)):
            level = (here[at] == left[at]) & (above[at] == diagonal[at])
            marks[at] = not (level | ((here[at] == above[at]) & (left[at] == diagonal[at])))
        found, jump, count = places[frame], jumps[frame], 0
        for row in range(SIZE):
            marks[row * side + SIZE] = 0  # where the frame resumes
        for word in range(len(words)):
            if words[word]:
                for at in range(8 * word, 8 * word + 8):
                    found[count, 0] = at
                    count += marks[at]
        for corner in range(count):
            at = np.uint64(found[corner, 0])  # type: ignore[assignment]
            for channel in range(channels):
                step = palette[here[at], channel] - palette[left[at], channel]
                jump[corner, channel] = step - palette[above[at], channel] + palette[diagonal[at], channel]
            row, column = found[corner, 0] // side, found[corner, 0] % side
            found[corner, 0], found[corner, 1] = 16 * (row // 4 * _SIDE + column // 4), row % 4 * 4 + column % 4
        counts[frame] = count


@_inner
def corner_forward(
    corners: tuple, stacks: NDArray, samples: NDArray, tables: NDArray, bias: NDArray, out: NDArray, steps: NDArray
) -> None:
    """The first convolution. `tables[age, channel, phase]` is what one corner adds to 3 by 3 of `steps`."""
    counts, places, jumps = corners
    channels, two, one, below = jumps.shape[2], zeros(32), zeros(16), 16 * _SIDE
    for sample in samples:
        steps[:] = 0
        store(load(one, bias, 0), steps, 0)
        for age, frame in enumerate(stacks[sample]):
            found, jump = places[frame], jumps[frame]
            for corner in range(counts[frame]):
                for row in range(3):
                    at = found[corner, 0] + row * below
                    pair, third = load(two, steps, at), load(one, steps, at + 32)
                    for channel in range(channels):
                        entry = 144 * (16 * (age * channels + channel) + found[corner, 1]) + 48 * row
                        pair = add_scaled(pair, load(two, tables, entry), jump, corner * channels, channel)
                        third = add_scaled(third, load(one, tables, entry + 32), jump, corner * channels, channel)
                    store(pair, steps, at)
                    store(third, steps, at + 32)
        result = out[sample]
        for row in range(21):
            along = one
            for column in range(21):
                at = row * below + 16 * column
                along = add(along, load(one, steps, at))
                total = add(along, load(one, steps, at - below)) if row else along
                store(total, steps, at)
                if row and column:
                    store(total, result, 320 * (row - 1) + 16 * (column - 1))
        _rectify(result)


@_inner
def corner_backward(corners: tuple, stacks: NDArray, errors: NDArray, tables: NDArray, steps: NDArray) -> None:
    counts, places, jumps = corners
    channels, two, one, below = jumps.shape[2], zeros(32), zeros(16), 16 * _SIDE
    steps[:] = 0
    for sample in range(len(stacks)):
        error = errors[sample]
        for row in range(20, -1, -1):
            along = one
            for column in range(20, -1, -1):
                if row and column:
                    along = add(along, load(one, error, 320 * (row - 1) + 16 * (column - 1)))
                store(add(along, load(one, steps, (row + 1) * below + 16 * column)), steps, row * below + 16 * column)
        for age, frame in enumerate(stacks[sample]):
            found, jump = places[frame], jumps[frame]
            for corner in range(counts[frame]):
                for row in range(3):
                    at = found[corner, 0] + row * below
                    pair, third = load(two, steps, at), load(one, steps, at + 32)
                    for channel in range(channels):
                        entry = 144 * (16 * (age * channels + channel) + found[corner, 1]) + 48 * row
                        store(
                            add_scaled(load(two, tables, entry), pair, jump, corner * channels, channel), tables, entry
                        )
                        entry += 32
                        store(
                            add_scaled(load(one, tables, entry), third, jump, corner * channels, channel), tables, entry
                        )


@_inner
def second_forward(first: NDArray, samples: NDArray, weights: NDArray, bias: NDArray, out: NDArray) -> None:
    """It leaves the ReLU to `hidden_forward`."""
    for index, sample in enumerate(samples):
        _repeat(zeros(32), bias, out[index])
        _product(first[sample], _PATCHES_2, _TAPS_2, weights, out[index], _BY_32)


@_inner
def hidden_forward(
    features: NDArray, samples: NDArray, active: tuple, weights: NDArray, bias: NDArray, out: NDArray
) -> None:
    """Few features are above zero. They are listed in `active`, and only they cost anything from here on."""
    (counts, units, values), whole = active, zeros(HIDDEN)
    for sample in samples:
        counts[sample] = 0
        store(load(whole, bias, 0), out[sample], 0)
    for start in range(0, len(weights), 256):  # so that all samples find these weights in the cache
        for index, sample in enumerate(samples):
            given, listed, kept, count = features[index], units[sample], values[sample], np.uint64(counts[sample])
            for unit in range(np.uint64(start), np.uint64(min(start + 256, len(given)))):
                listed[count], kept[count] = unit, given[unit]
                count += np.uint64(given[unit] > 0)
            total = load(whole, out[sample], 0)
            for entry in range(np.uint64(counts[sample]), count):
                total = add_scaled(total, load(whole, weights, HIDDEN * listed[entry]), kept, entry, 0)
            store(total, out[sample], 0)
            counts[sample] = count
    for sample in samples:
        _rectify(out[sample])


@_inner
def second_backward(first: NDArray, active: tuple, second: NDArray, slopes: tuple, out: NDArray) -> None:
    """For one worker's samples: from the errors of the active features to those before the first ReLU.

    The second convolution's weights and slopes are [output, input] here.
    """
    (counts, units, errors), (first_bias, second_slopes, second_bias), line = active, slopes, zeros(64)
    for sample in range(len(first)):
        given, earlier, error = first[sample], out[sample], errors[sample]
        for index in range(len(earlier)):
            earlier[index] = 0
        for entry in range(counts[sample]):
            patch, channel = _PATCHES_2[units[sample, entry] >> 5], units[sample, entry] & 31
            second_bias[channel] += error[entry]
            for step in range(4):
                at, tap = patch + 320 * step, 256 * channel + 64 * step
                slope = add_scaled(load(line, second_slopes, tap), load(line, given, at), error, entry, 0)
                store(slope, second_slopes, tap)
                store(add_scaled(load(line, earlier, at), load(line, second, tap), error, entry, 0), earlier, at)
        for index in range(len(earlier)):
            earlier[index] *= f32(given[index] > 0)
        _add_up(zeros(16), earlier, first_bias)


@_inner
def adam(weights: NDArray, means: NDArray, squares: NDArray, slopes: NDArray, scales: NDArray) -> None:
    """A step for each row of `slopes`, as torch takes it; `scales` come from `adam_scales`. It clears `slopes`."""
    for step in range(len(slopes)):
        rate, spread, row = scales[step, 0], scales[step, 1], slopes[step]
        for index in range(len(weights)):
            slope = row[index]
            mean = f32(BETAS[0]) * means[index] + f32(1 - BETAS[0]) * slope
            square = f32(BETAS[1]) * squares[index] + f32(1 - BETAS[1]) * slope * slope
            means[index], squares[index], row[index] = mean, square, 0
            weights[index] -= rate * mean / (math.sqrt(square) * spread + f32(EPSILON))


def adam_scales(steps: NDArray) -> NDArray:
    """Adam's corrections for its start from zero, for each of `steps`, which count from 1."""
    return np.column_stack([RATE / (1 - BETAS[0] ** steps), (1 - BETAS[1] ** steps) ** -0.5]).astype(np.float32)


@_inner
def hidden_steps(active: tuple, errors: NDArray, state: tuple, scales: NDArray, room: tuple) -> None:
    """Each worker's step in turn on the hidden layer. It holds 98% of the weights, so each is fetched only once.

    It replaces the value of each `active` feature by its error.
    """
    (counts, units, values), (weights, means, squares), (slopes, used, users) = active, state, room
    workers, rollout, _ = errors.shape
    whole, fading = zeros(HIDDEN), f32(BETAS[1] ** workers)
    for sample in range(workers * rollout):
        for entry in range(counts[sample]):
            feature = units[sample, entry]
            users[feature, used[feature]] = sample << 16 | entry
            used[feature] += 1
    for feature in range(len(weights)):
        moving = used[feature] > 0
        for unit in range(HIDDEN):
            moving |= abs(means[feature, unit]) > _AT_REST
        if not moving:
            for unit in range(HIDDEN):
                squares[feature, unit] *= fading
            continue
        for user in range(used[feature]):
            sample, entry = users[feature, user] >> 16, users[feature, user] & 0xFFFF
            at, error = HIDDEN * (np.uint32(sample) // np.uint32(rollout)), load(whole, errors, HIDDEN * sample)
            store(add_scaled(load(whole, slopes, at), error, values[sample], entry, 0), slopes, at)
            values[sample, entry] = dot(error, load(whole, weights, HIDDEN * feature))
        used[feature] = 0
        adam(weights[feature], means[feature], squares[feature], slopes, scales)
