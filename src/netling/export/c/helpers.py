"""The fixed parts of a header's text. $name and $NAME stand for its prefix."""

HELPER = """\
/* In a build for size, the helpers stay functions of their own, as the figures above assume. */
#if defined(__GNUC__) && !defined(__clang__) && defined(__OPTIMIZE_SIZE__)
#  define ${NAME}_HELPER static __attribute__((noinline, noclone, unused))
#else
#  define ${NAME}_HELPER static inline
#endif"""

FAST_MATH = """\
#if defined(__FINITE_MATH_ONLY__) && __FINITE_MATH_ONLY__ && !defined(${NAME}_NEVER_MISSING)
#error "-ffast-math hides missing inputs. Add -fno-finite-math-only, or define ${NAME}_NEVER_MISSING."
#endif"""

# Floating point

LAYER = """\
/* The table has a row for each unit: $row. */
${NAME}_HELPER void $function(const float *table, const float *x, int inputs, float *z, int units)
{
    for (int j = 0; j < units; j++) {
        float sum = 0.0f;
        for (int i = 0; i < inputs; i++) {
            sum += *table++ * x[i];
        }
        z[j] = $z;
    }
}"""

COMPACT_LAYER = """\
/* The table has a row for each unit: its weights times a power of two, then the exponent. Nothing is lost. */
${NAME}_HELPER void $function(const $type *table, const float *biases, const float *x, int inputs, float *z, int units)
{
    for (int j = 0; j < units; j++) {
        float sum = 0.0f;
        for (int i = 0; i < inputs; i++) {
            sum += (float)*table++ * x[i];
        }
        z[j] = sum / (float)(1L << *table++) + biases[j];
    }
}"""

SOFTMAX = """\
float largest = z[0], total = 0.0f;
for (int i = 1; i < units; i++) {
    largest = z[i] > largest ? z[i] : largest;
}
for (int i = 0; i < units; i++) {
    z[i] = expf(z[i] - largest);
    total += z[i];
}
for (int i = 0; i < units; i++) {
    z[i] /= total;
}"""

WAVE = """\
/* sin(x) for x from 0 to 2 pi. The library's own takes 4 KB, to serve any x. */
${NAME}_HELPER float $function(float x)
{
    const float y = x < 1.5707964f ? x : x < 4.712389f ? 3.1415927f - x : x - 6.2831855f, s = y * y;
    return y + y * s * (-0.16666667f + s * (8.333333e-3f + s * (-1.984127e-4f + s * (2.755732e-6f - s * 2.45e-8f))));
}"""

# fminf and fmaxf are slow calls on small chips, and drop NaN.
LIMIT = "static inline $type $function($type a, $type b) { return a $sign b ? b : a; }"

# Integers

IN_FLASH = """\
/* AVR would copy the tables to RAM, unless they are placed and read in its own way. */
#ifdef __AVR__
#  include <avr/pgmspace.h>
#  define ${NAME}_FLASH PROGMEM
#  define ${NAME}_READ(type, bits, entry) ((int32_t)(type)${NAME}_READ_##bits(&(entry)))
#  define ${NAME}_READ_8 pgm_read_byte
#  define ${NAME}_READ_16 pgm_read_word
#  define ${NAME}_READ_32 pgm_read_dword
#else
#  define ${NAME}_FLASH
#  define ${NAME}_READ(type, bits, entry) ((int32_t)(entry))
#endif

/* C99 leaves it to the compiler whether >> keeps the sign. This does not compile where it does not. */
typedef char ${name}_shifts_keep_the_sign[(-1L >> 1) == -1L ? 1 : -1];"""

TOO_LARGE_FOR_AVR = """\
#ifdef __AVR__
#error "The tables pass the 64 KB that AVR reads as flash. Train a smaller model, with --flash."
#endif"""

HIGH_PRODUCT = """\
/* a * b / 2^32, from 16-bit products. */
${NAME}_HELPER int32_t $function(int32_t a, int32_t b)
{
    const int32_t a_high = a >> 16, b_high = b >> 16;
    return a_high * b_high + (a_high * (b & 0xFFFF) >> 16) + (b_high * (a & 0xFFFF) >> 16);
}"""

PIECE = """\
/* A cubic, from start up to the next piece's start. */
typedef struct {
    int32_t start, base;
    int16_t c1, c2, c3;
    uint8_t widen, narrow;
} ${name}_piece;"""

CURVE = """\
/* Finds the piece that x lies in, and evaluates it with t from 0 to below 2^15. */
${NAME}_HELPER int32_t $function(const ${name}_piece *piece, int32_t count, int32_t x)
{
    do {
        const int32_t half = count >> 1;
        if (x >= ${NAME}_READ(int32_t, 32, piece[half].start)) {
            piece += half;
        }
        count -= half;
    } while (count > 1);
    const uint32_t past = (uint32_t)(x - ${NAME}_READ(int32_t, 32, piece->start));
    const int32_t t = (int32_t)(past << ${NAME}_READ(uint8_t, 8, piece->widen) >> 17);
    int32_t slope = ${NAME}_READ(int16_t, 16, piece->c3);
    slope = ${NAME}_READ(int16_t, 16, piece->c2) + (t * slope >> 15);
    slope = ${NAME}_READ(int16_t, 16, piece->c1) + (t * slope >> 15);
    return ${NAME}_READ(int32_t, 32, piece->base) + (t * slope >> ${NAME}_READ(uint8_t, 8, piece->narrow));
}"""

SHORTEN = """\
/* Cuts a layer's inputs to 16 bits, dropping no more low bits than the largest needs. Gives their number. */
${NAME}_HELPER int $function(const int32_t *x, int inputs, int16_t *shortened)
{
    const int32_t *const end = x + inputs, *next = x;
    int32_t used = 0;
    int dropped = 0;
    do {
        used |= *next ^ (*next >> 31);
    } while (++next != end);
    for (used >>= 15; used; used >>= 1) {
        dropped++;
    }
    do {
        *shortened++ = (int16_t)(*x >> dropped);
    } while (++x != end);
    return dropped;
}"""

DOT = """\
/* The weights are known to be small enough that this sum cannot overflow. */
${NAME}_HELPER int32_t $function(const $type *weights, const int16_t *x, int i)
{
    int32_t sum = 0;
    do {
        i--;
        sum += ${NAME}_READ($type, $bits, weights[i]) * x[i]$shifted;
    } while (i);
    return sum;
}"""

INTEGER_LAYER = """\
/* The table has a row for each unit: its weights, then how far to shift their sum to the right. */
${NAME}_HELPER void $function(const $type *table, const int32_t *x, int inputs, int32_t *z, int units)
{
    int16_t shortened[$widest];
    const int dropped = ${name}_shorten(x, inputs, shortened)$and_more;
    do {
        int32_t sum = ${name}_dot$bits(table, shortened, inputs);
        int shift = (int)${NAME}_READ($type, $bits, table[inputs]) - dropped;
        if (shift >= 0) {
            sum >>= shift;
        } else {
            for (; shift && sum <= $limit && sum >= -$limit; shift++) {
                sum *= 2;
            }
        }
        const int32_t sign = sum >> 31; /* 0 or -1, so that this saturates on either side */
        *z++ = (sum ^ sign) >> $limit_bits ? $limit ^ sign : sum;
        table += inputs + 1;
    } while (--units);
}"""
