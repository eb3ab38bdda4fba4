# Forward-backward and Adam for edge-emitting hidden Markov models. generator_layout.pxd describes the data.
from libc.math cimport log, sqrtf
from libc.stdint cimport int8_t, int16_t, int32_t
from libc.string cimport memcpy, memset

from cx_ext.simd.lanes cimport SINGLES, load_singles, singles, splat_single, store_singles
from cx_ext.symbolic.generator_layout cimport ROW_UNIT, Adam, Generator, GeneratorKernels, Windows

# out[r] becomes, or if `adds` gains, the sum over q < depth of left[r * row_step + q * depth_step] * right[q].
# The rows of `out` and `right` are `width` floats apart.
ctypedef struct Product:
    float* out
    const float* left
    const float* right
    Py_ssize_t row_step, depth_step, depth, width
    bint adds

# A tile's rows and vectors are the sizes of these types. That makes a function for each shape, whose sums stay in
# registers; compilers do not reliably do so for constant arguments.
ctypedef fused rows_t:
    int8_t
    int16_t
    int32_t
ctypedef fused vectors_t:
    int8_t
    int16_t

cdef enum:
    CACHED_SLOTS = 32  # whose two vectors stay in the first cache while a gradient takes them in


cdef inline void multiply_tile(
    const Product* p, Py_ssize_t row, Py_ssize_t column, rows_t _rows, vectors_t _vectors
) noexcept nogil:
    cdef Py_ssize_t rows = sizeof(rows_t), vectors = sizeof(vectors_t)
    cdef singles sums[4][2]
    cdef singles factor
    cdef float* out = p.out + row * p.width + column
    cdef const float* left = p.left + row * p.row_step
    cdef const float* right = p.right + column
    cdef Py_ssize_t r, v, _
    for r in range(rows):
        for v in range(vectors):
            sums[r][v] = load_singles(out + r * p.width + v * SINGLES) if p.adds else splat_single(0)
    for _ in range(p.depth):
        for r in range(rows):
            factor = splat_single(left[r * p.row_step])
            for v in range(vectors):
                sums[r][v] = sums[r][v] + factor * load_singles(right + v * SINGLES)
        left += p.depth_step
        right += p.width
    for r in range(rows):
        for v in range(vectors):
            store_singles(out + r * p.width + v * SINGLES, sums[r][v])


cdef inline void multiply_columns(
    const Product* p, Py_ssize_t rows, Py_ssize_t column, vectors_t vectors
) noexcept nogil:
    cdef Py_ssize_t tile
    for tile in range(rows // 4):
        multiply_tile(p, 4 * tile, column, <int32_t>4, vectors)
    if rows & 2:
        multiply_tile(p, rows & ~3, column, <int16_t>2, vectors)
    if rows & 1:
        multiply_tile(p, rows - 1, column, <int8_t>1, vectors)


cdef inline void multiply(const Product* p, Py_ssize_t rows) noexcept nogil:
    cdef Py_ssize_t pair
    for pair in range(p.width // (2 * SINGLES)):
        multiply_columns(p, rows, 2 * SINGLES * pair, <int16_t>2)
    if p.width % (2 * SINGLES):
        multiply_columns(p, rows, p.width - SINGLES, <int8_t>1)


cdef inline float row_sum(const float* row, Py_ssize_t width) noexcept nogil:
    cdef float sums[ROW_UNIT]
    cdef singles running
    cdef Py_ssize_t part, unit, j
    for part in range(ROW_UNIT // SINGLES):
        running = splat_single(0)
        for unit in range(width // ROW_UNIT):
            running = running + load_singles(row + unit * ROW_UNIT + part * SINGLES)
        store_singles(sums + part * SINGLES, running)
    for j in range(4):
        sums[j] = (sums[j] + sums[j + 4]) + (sums[j + 8] + sums[j + 12])
    return (sums[0] + sums[1]) + (sums[2] + sums[3])


cdef inline void scale_row(float* out, const float* row, float factor, Py_ssize_t width) noexcept nogil:
    cdef Py_ssize_t v
    for v in range(width // SINGLES):
        store_singles(out + v * SINGLES, splat_single(factor) * load_singles(row + v * SINGLES))


cdef inline Py_ssize_t advance_windows(
    const Generator* model, const Windows* batch, const float* vectors, const float* matrices, Py_ssize_t slot
) noexcept nogil:
    """Set `product` to the `vectors` of the slots that this one leads, times their matrix. Returns how many."""
    cdef Py_ssize_t width = model.width, rows = batch.sharing[slot]
    cdef const float* matrix = matrices + batch.code[slot] * width * width
    cdef Product p = Product(batch.product, vectors + slot * width, matrix, width, 1, model.n_states, width, False)
    if rows:
        multiply(&p, rows)
    return rows


cdef double generator_forward(const Generator* model, const Windows* batch) noexcept nogil:
    cdef Py_ssize_t width = model.width, windows = batch.n_windows, size = windows * batch.length
    cdef Py_ssize_t position, slot, r, later
    cdef double log_likelihood = 0, pending = 1
    cdef float inverse
    for position in range(windows):
        memcpy(batch.forward + batch.slot[position] * width, model.occupancy, width * sizeof(float))
    for position in range(size):
        slot = batch.slot[position]
        for r in range(advance_windows(model, batch, batch.forward, model.matrices, slot)):
            inverse = batch.inverse[slot + r] = <float>1 / row_sum(batch.product + r * width, width)
            later = batch.position[slot + r] + windows
            if later < size:
                scale_row(batch.forward + batch.slot[later] * width, batch.product + r * width, inverse, width)
            pending *= inverse
            if pending > 1e200:
                log_likelihood -= log(pending)
                pending = 1
    return log_likelihood - log(pending)


cdef void generator_backward(const Generator* model, const Windows* batch) noexcept nogil:
    cdef Py_ssize_t width = model.width, windows = batch.n_windows, size = windows * batch.length
    cdef Py_ssize_t position, slot, r, j, earlier, code
    cdef Product p = Product(NULL, NULL, NULL, 1, width, 0, width, True)
    for position in range(size - windows, size):
        slot = batch.slot[position]
        for j in range(width):
            batch.backward[slot * width + j] = batch.inverse[slot]
    for position in range(size - 1, windows - 1, -1):
        slot = batch.slot[position]
        for r in range(advance_windows(model, batch, batch.backward, model.transposed, slot)):
            earlier = batch.slot[batch.position[slot + r] - windows]
            scale_row(batch.backward + earlier * width, batch.product + r * width, batch.inverse[earlier], width)
    for code in range(model.k + 2):
        p.out, slot = model.gradient + code * width * width, batch.first[code]
        while slot < batch.first[code + 1]:
            p.left, p.right = batch.forward + slot * width, batch.backward + slot * width
            p.depth = min(<Py_ssize_t>CACHED_SLOTS, batch.first[code + 1] - slot)
            multiply(&p, model.n_states)
            slot += p.depth


cdef inline void adam_factors(const Adam* adam, Py_ssize_t offset, float* slopes, Py_ssize_t n) noexcept nogil:
    """Replace each slope by the factor for its probability. Adam's step is under 2.4 rates, so that is positive."""
    cdef float* mean = adam.mean + offset
    cdef float* square = adam.square + offset
    cdef float rate = adam.rate, unbias = adam.unbias, step, size
    cdef Py_ssize_t j
    for j in range(n):
        mean[j] = <float>0.9 * mean[j] + <float>0.1 * slopes[j]
        square[j] = <float>0.99 * square[j] + <float>0.01 * slopes[j] * slopes[j]
        step, size = rate * mean[j], <float>2 * sqrtf(unbias * square[j]) + <float>2e-3
        slopes[j] = (size + step) / (size - step)  # close to exp(2 step / size), and the same on every platform


cdef float ascend_state(const Generator* model, const Adam* adam, Py_ssize_t state) noexcept nogil:
    """Move the edges that leave one state. Returns its expected visits in the data, with the prior's."""
    cdef Py_ssize_t k = model.k, width = model.width, square = width * width, moments = state * (k + 1) * width, a, j
    cdef float* edges = model.matrices + state * width
    cdef float* slopes = model.gradient + state * width
    cdef float* by_target = adam.scratch
    cdef float* by_symbol = adam.scratch + width
    cdef float visits, inverse, weight = adam.weight
    memset(by_target, 0, width * sizeof(float))
    for a in range(k):
        for j in range(width):
            slopes[a * square + j] = weight * slopes[a * square + j] * edges[a * square + j] + adam.prior[a * width + j]
            by_target[j] += slopes[a * square + j]
    visits = row_sum(by_target, width)

    # The slope by a logarithm is the edge's expected count, less the count that its probability predicts.
    memset(by_target, 0, width * sizeof(float))
    for a in range(k):
        for j in range(width):
            slopes[a * square + j] -= visits * edges[a * square + j]
            by_target[j] += slopes[a * square + j]
        if adam.tied:
            by_symbol[a] = row_sum(slopes + a * square, width)
        else:
            adam_factors(adam, moments + a * width, slopes + a * square, width)
    if adam.tied:
        adam_factors(adam, moments, by_target, width + k)
        for a in range(k):
            scale_row(slopes + a * square, by_target, by_symbol[a], width)

    memset(by_target, 0, width * sizeof(float))
    for a in range(k):
        for j in range(width):
            edges[a * square + j] *= slopes[a * square + j]
            by_target[j] += edges[a * square + j]
    inverse = <float>1 / row_sum(by_target, width)
    for a in range(k):
        scale_row(edges + a * square, edges + a * square, inverse, width)
    return visits


cdef void ascend_start(const Generator* model, const Adam* adam) noexcept nogil:
    """Its prior is one trial that starts from the occupancy."""
    cdef Py_ssize_t width = model.width, i, j
    cdef float* slopes = model.gradient + (model.k + 1) * width * width
    cdef float trials
    for i in range(1, model.n_states):
        for j in range(width):
            slopes[j] += slopes[i * width + j]
    for j in range(width):
        slopes[j] = adam.weight * slopes[j] * model.start[j] + model.occupancy[j]
    trials = row_sum(slopes, width)
    for j in range(width):
        slopes[j] -= trials * model.start[j]
    adam_factors(adam, model.n_states * (model.k + 1) * width, slopes, width)
    for j in range(width):
        model.start[j] *= slopes[j]
    scale_row(model.start, model.start, <float>1 / row_sum(model.start, width), width)


cdef void generator_ascend(const Generator* model, const Adam* adam) noexcept nogil:
    cdef Py_ssize_t width = model.width, i
    cdef float* visits = model.gradient + model.k * width * width  # the gap marker's gradient has no use
    cdef float inverse
    ascend_start(model, adam)
    for i in range(model.n_states):
        visits[i] = ascend_state(model, adam, i)
    inverse = <float>1 / row_sum(visits, width)
    for i in range(model.n_states):
        model.occupancy[i] += <float>0.05 * (inverse * visits[i] - model.occupancy[i])


cdef void list_generator_kernels(GeneratorKernels* table) noexcept:
    table.forward, table.backward, table.ascend = generator_forward, generator_backward, generator_ascend
