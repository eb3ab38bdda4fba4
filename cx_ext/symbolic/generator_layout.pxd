# Training an edge-emitting hidden Markov model, in single precision.
#
# A stream holds symbols 0..k-1 and two markers, after which the state is drawn anew: k where a recording resumes after
# a gap, and k + 1 where a trial begins. Each of these k + 2 codes has a square matrix of side `width`, a multiple of
# ROW_UNIT, padded with zeros past `n_states`. All rows of a marker's matrix are the distribution that it draws from.
#
# A batch is many windows of the stream, which advance in step. Position t * n_windows + w is step t of window w. Its
# forward and backward vectors are rows `slot[position]` of two tables, sorted by code and then by position. So the
# windows that read one code at one step are adjacent and share a matrix product, and each code's gradient is one too.
#
# Every sum runs in an order that the width of a vector does not change.
from libc.stdint cimport int32_t

cdef enum:
    ROW_UNIT = 16  # floats in the widest vector

ctypedef struct Generator:
    Py_ssize_t k, n_states, width
    float* matrices
    float* transposed
    float* gradient  # of the log-likelihood, by each entry of `matrices`
    float* occupancy  # the distribution of the state at a random time
    float* start

ctypedef struct Windows:
    Py_ssize_t n_windows, length
    int32_t* slot  # by position
    int32_t* first  # by code: its first slot
    # The rest are by slot.
    int32_t* position
    int32_t* code
    int32_t* sharing  # how many slots from this one on share its product, or 0 if it is not the first of them
    float* forward  # the distribution of the state before the code
    float* backward  # the probability of what follows given the state after, over that of both given the past
    float* inverse  # 1 over the probability of the code
    float* product  # scratch, a row for each window

# Adam (Kingma and Ba 2015) on the logarithms of the probabilities. The moments have k + 1 rows for each state, and one
# more for the start.
ctypedef struct Adam:
    float* mean
    float* square
    const float* prior  # pseudocounts by symbol and target, the same from every state
    float* scratch  # width + max(width, k) floats
    float rate
    float weight  # symbols in the data for each one in the gradient
    float unbias  # makes up for the zeros with which `square` began
    bint tied  # whether the next state is independent of the symbol, as in a state-emitting model

ctypedef struct GeneratorKernels:
    # Returns the log-likelihood of the windows, each of which starts from the occupancy.
    double (*forward)(const Generator* model, const Windows* batch) noexcept nogil
    # Follows `forward`, and adds to the gradient.
    void (*backward)(const Generator* model, const Windows* batch) noexcept nogil
    # Moves the model up the gradient, which it overwrites.
    void (*ascend)(const Generator* model, const Adam* adam) noexcept nogil
