from cx_ext.simd.lanes cimport lanes


cdef extern from "simd/gates.h" nogil:
    lanes either "cx_either"(lanes condition, lanes yes, lanes no)
    lanes majority "cx_majority"(lanes a, lanes b, lanes c)
    lanes parity "cx_parity"(lanes a, lanes b, lanes c)
    lanes and_equal "cx_and_equal"(lanes mask, lanes a, lanes b)
    lanes any_of "cx_any"(lanes a, lanes b, lanes c)
    lanes and_any "cx_and_any"(lanes mask, lanes a, lanes b)
    lanes differ_unless "cx_differ_unless"(lanes a, lanes b, lanes veto)
