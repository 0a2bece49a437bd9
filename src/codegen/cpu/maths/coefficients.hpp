#pragma once

// Written by fit_coefficients.py. The lowest power comes first. Each error is the
// approximation's own, relative, in units of 2^-24 for float and 2^-53 for double.

#include <array>

namespace specfold::codegen::cpu::maths::coefficients {

// Error 1.54.
inline constexpr std::array float_exp{1.00000000e+00, 9.99999702e-01, 4.99991506e-01,
                                      1.66676477e-01, 4.18978296e-02, 8.28970876e-03};
// Error 0.04.
inline constexpr std::array double_exp{
    1.0000000000000000e+00, 1.0000000000000000e+00, 5.0000000000000111e-01, 1.6666666666666488e-01,
    4.1666666666529219e-02, 8.3333333334619439e-03, 1.3888888943606203e-03, 1.9841269558521030e-04,
    2.4801493255021472e-05, 2.7557549139226605e-06, 2.7630164977184062e-07, 2.5010186303926555e-08};
// Error 1.56.
inline constexpr std::array float_exp2{1.00000000e+00, 6.93147004e-01, 2.40222469e-01,
                                       5.55071123e-02, 9.67129413e-03, 1.32694072e-03};
// Error 0.04.
inline constexpr std::array double_exp2{
    1.0000000000000000e+00, 6.9314718055994529e-01, 2.4022650695910108e-01, 5.5504108664821680e-02,
    9.6181291076013718e-03, 1.3333558146559367e-03, 1.5403530449539134e-04, 1.5252733620265423e-05,
    1.3215438499186632e-06, 1.0178165941107112e-07, 7.0733036194670719e-09, 4.4379676030912489e-10};
// Error 0.22.
inline constexpr std::array float_exp2m1{6.93147182e-01, 2.40226492e-01, 5.55036739e-02,
                                         9.61830933e-03, 1.33873837e-03, 1.53829344e-04};
// Error 0.30.
inline constexpr std::array double_exp2m1{
    6.9314718055994529e-01, 2.4022650695910067e-01, 5.5504108664826246e-02, 9.6181291076327148e-03,
    1.3333558144923191e-03, 1.5403530382978556e-04, 1.5252735507999585e-05, 1.3215496913844821e-06,
    1.0177293340476564e-07, 7.0506719532085999e-09, 4.5782720876619228e-10, 3.2084644148328172e-11};
// Error 0.51.
inline constexpr std::array float_log{1.00000000e+00,  -4.99999911e-01, 3.33339483e-01,
                                      -2.50017852e-01, 1.99621543e-01,  -1.65700212e-01,
                                      1.49167970e-01,  -1.43099949e-01, 8.74061510e-02};
// Error 0.47.
inline constexpr std::array float_log2{1.44269502e+00,  -7.21347392e-01, 4.80908990e-01,
                                       -3.60700518e-01, 2.87952483e-01,  -2.39016056e-01,
                                       2.15491548e-01,  -2.06782147e-01, 1.25808135e-01};
// Error 0.01.
inline constexpr std::array double_log_tail{
    6.6666666666667340e-01, 3.9999999999417252e-01, 2.8571428741827198e-01, 2.2222198629229065e-01,
    1.8183561494023651e-01, 1.5314120928746797e-01, 1.4795266096511922e-01};
// Error 0.01.
inline constexpr std::array float_log2_tail{9.61798251e-01, 5.76756597e-01, 4.30898666e-01};
// Error 0.15.
inline constexpr std::array float_sin{1.00000000e+00, -1.66666582e-01, 8.33302364e-03,
                                      -1.98060981e-04, 2.59745912e-06};
// Error 0.01.
inline constexpr std::array double_sin{
    1.0000000000000000e+00,  -1.6666666666666666e-01, 8.3333333333331858e-03,
    -1.9841269841200997e-04, 2.7557319209120765e-06,  -2.5052106646423053e-08,
    1.6058926705479809e-10,  -7.6426202471275111e-13, 2.7169952895796230e-15};
// Error 0.37.
inline constexpr std::array float_tan_numerator{1.00000000e+00, -9.58149731e-02};
inline constexpr std::array float_tan_denominator{1.00000000e+00, -4.29148912e-01, 9.72132757e-03};
// Error 1.86.
inline constexpr std::array float_erf_numerator{1.12837911e+00, 2.55303115e-01, 5.88024780e-02,
                                                5.97983226e-03, 2.27524462e-04};
inline constexpr std::array float_erf_denominator{1.00000000e+00, 5.59587002e-01, 1.38657376e-01,
                                                  1.93356574e-02, 1.51172269e-03, 1.42741219e-05};
// Error 3.16.
inline constexpr std::array float_erfc_numerator{1.00000000e+00, 9.65676785e-01, 4.33546692e-01,
                                                 8.21580812e-02, 1.66665666e-06};
inline constexpr std::array float_erfc_denominator{1.00000000e+00, 2.09404826e+00, 1.79653966e+00,
                                                   7.66959727e-01, 1.45723417e-01};

} // namespace specfold::codegen::cpu::maths::coefficients
