/* argmin. Values are flipped as they are loaded, so the lowest wins, and NaN before it. */

INLINE void TYPED(note_winner)(axf_pair *result, const char *element, int64_t number) {
    result->value.u64 = 0;
    result->value.SUFFIX = *(const WORK *)element;
    result->number = number;
}

/* One bit for each word of the lanes that hold `lowest`, or a NaN. */
INLINE uint64_t TYPED(matches)(const char *row, const char *presence, int64_t column, int lanes,
                               VECTOR lowest) {
    const int64_t at = column * (int64_t)sizeof(WORK);
    VECTOR value = TYPED(load_lanes)(row + at, lanes);
    uint64_t bits = top_bits((vector_i32)((value == lowest) | TYPED(is_nan)(value)));
    if (presence)
        bits &= top_bits((vector_i32)(TYPED(load_first)(presence + at, lanes) != 0));
    return bits & ((UINT64_C(1) << lanes * (int)(sizeof(WORK) / 4)) - 1);
}

/* The same for up to SPAN_BYTES, so that a short row takes no branch that depends on its values. */
INLINE uint64_t TYPED(matches_in_span)(const char *row, const char *presence, int64_t first, int count,
                                       VECTOR lowest) {
    const int words = sizeof(WORK) / 4;
    uint64_t bits = 0;
    int i = 0;
    for (; i + LANES <= count; i += LANES)
        bits |= TYPED(matches)(row, presence, first + i, LANES, lowest) << i * words;
    return i < count ? bits | TYPED(matches)(row, presence, first + i, count - i, lowest) << i * words : bits;
}

/* One or two bits for each lane that is equal. */
INLINE uint64_t TYPED(equal_lanes)(VECTOR a, VECTOR b) {
#if WORK_IS_FLOAT
    return JOIN(equal_bits, SUFFIX)(a, b);
#else
    return top_bits((vector_i32)(a == b));
#endif
}

/* Where the first span that holds a number starts, or else the last. */
INLINE int64_t TYPED(skip_spans)(const char *row, int64_t columns, VECTOR wanted) {
    const int span = SPAN_BYTES / sizeof(WORK);
    int64_t first = 0;
    for (; first + span < columns; first += span) {
        uint64_t found = 0;
        UNROLLED
        for (int i = 0; i < span; i += LANES)
            found |= TYPED(equal_lanes)(TYPED(load)((const WORK *)row + first + i), wanted);
        if (found)
            break;
    }
    return first;
}

/* Where a row has its extreme, or -1. */
INLINE int64_t TYPED(locate)(const char *row, const char *presence, int64_t columns, WORK extreme,
                             bool takes_last) {
    const int words = sizeof(WORK) / 4, span = SPAN_BYTES / sizeof(WORK);
    const VECTOR lowest = TYPED(splat)(extreme);
    /* Where the extreme is a number, no element is NaN. */
    const bool is_plain = !takes_last && !TYPED(is_nan)(lowest)[0];
    const int64_t skipped = is_plain ? TYPED(skip_spans)(row, columns, lowest) : 0;
    for (int64_t first = takes_last ? (columns - 1) & -span : skipped; first >= 0 && first < columns;
         first += takes_last ? -span : span) {
        const int count = columns - first < span ? (int)(columns - first) : span;
        uint64_t bits = TYPED(matches_in_span)(row, presence, first, count, lowest);
        if (bits)
            return first + (takes_last ? 63 - __builtin_clzll(bits) : __builtin_ctzll(bits)) / words;
    }
    return -1;
}

/* In each lane, whether a later value takes the place of the best so far. */
INLINE MASK TYPED(takes_over)(VECTOR later, VECTOR best, bool takes_last) {
    if (takes_last)
        return (later <= best) | TYPED(is_nan)(later);
    return ~(later >= best) & ~TYPED(is_nan)(best);
}

/* A long row is read once: only the piece that holds the winner is looked at again. */
static void TYPED(search_long_row)(const struct search *search, const char *row, axf_pair *result) {
    const int64_t piece = SEARCH_PIECE_BYTES / sizeof(WORK), columns = search->columns;
    const struct combining how = {COMBINE_MIN, search->flip};
    int64_t winning = 0;
    VECTOR best = TYPED(neutral)(COMBINE_MIN);
    WORK extremes[SEARCH_PIECES + LANES];
    struct fold fold = {how, {row, SEARCH_PIECE_BYTES}, .result = extremes, .is_cached = search->is_cached};
    for (int64_t first = 0; first < columns; first += fold.rows * fold.columns) {
        const int64_t whole = (columns - first) / piece;
        fold.plane.data = row + first * (int64_t)sizeof(WORK);
        fold.rows = whole == 0 ? 1 : whole < SEARCH_PIECES ? whole : SEARCH_PIECES;
        fold.columns = whole == 0 ? columns - first : piece;
        TYPED(each_row)(&fold);
        for (int64_t i = 0; i < fold.rows; i++) {
            const VECTOR lowest = TYPED(flipped)(how, TYPED(splat)(extremes[i]));
            if (TYPED(takes_over)(lowest, best, search->takes_last)[0]) {
                best = lowest;
                winning = first + i * piece;
            }
        }
    }
    const int64_t place = TYPED(locate)(row + winning * (int64_t)sizeof(WORK), NULL,
                                        columns - winning < piece ? columns - winning : piece,
                                        TYPED(flipped)(how, best)[0], search->takes_last);
    /* Another thread may have overwritten the extreme since it was found. */
    winning += place < 0 ? 0 : place;
    TYPED(note_winner)(result, row + winning * (int64_t)sizeof(WORK), search->first_number + winning);
}

INLINE int TYPED(bits_of_equal)(void) {
    return sizeof(WORK) == 4 ? 1 : WORK_IS_FLOAT ? BITS_OF_EQUAL_F64 : 2;
}

/* The first place of a number in a row whose bits fit one word. The last vector overlaps the one before it. */
INLINE int TYPED(find_in_span)(const char *row, int columns, WORK number) {
    const int each = TYPED(bits_of_equal)(), last = columns - LANES;
    const VECTOR wanted = TYPED(splat)(number);
    uint64_t bits = 0;
    for (int i = 0; i < last; i += LANES)
        bits |= TYPED(equal_lanes)(TYPED(load)((const WORK *)row + i), wanted) << i * each;
    bits |= last < 0 ? TYPED(equal_lanes)(TYPED(load_first)(row, columns), wanted)
                     : TYPED(equal_lanes)(TYPED(load)((const WORK *)row + last), wanted) << last * each;
    /* If another thread has overwritten the number, any place within the row will do. */
    return __builtin_ctzll(bits | UINT64_C(1) << (columns - 1) * each) / each;
}

/* Notes the winners of rows whose extremes are known. Unless `ahead` is 0, each prefetches for one that is so far on. */
INLINE void TYPED(locate_in_rows)(const struct search *search, int64_t first, int64_t count,
                                  const WORK *extremes, int64_t ahead) {
    const int64_t bytes = search->columns * (int64_t)sizeof(WORK);
    const bool is_plain =
        !search->presence.data && !search->takes_last && search->columns * TYPED(bits_of_equal)() <= 64;
    for (int64_t i = 0; i < count; i++) {
        const char *row = search->plane.data + (first + i) * search->plane.pitch;
        const char *presence =
            search->presence.data ? search->presence.data + (first + i) * search->presence.pitch : NULL;
        if (ahead)
            prefetch_range(row, ahead, bytes);
        const WORK extreme = extremes[i];
        const bool is_a_number = extreme == extremes[i];
        const int64_t column =
            __builtin_expect(is_plain && is_a_number, 1)
                ? TYPED(find_in_span)(row, (int)search->columns, extreme)
                : TYPED(locate)(row, presence, search->columns, extreme, search->takes_last);
        if (column < 0)
            search->result[first + i] = (axf_pair){{0}, -1};
        else
            TYPED(note_winner)
        (search->result + first + i, row + column * (int64_t)sizeof(WORK), search->first_number + column);
    }
}

/* The winners' numbers of whole bands of rows that fit so many `vectors`. Returns how many rows it did, as it leaves a band
 * with a NaN, and those after it. */
INLINE int64_t TYPED(number_bands)(const struct search *search, int vectors) {
    const struct combining how = {COMBINE_MIN, search->flip};
    const int columns = (int)search->columns, each = TYPED(bits_of_equal)();
    const int64_t pitch = search->plane.pitch, last = (columns - LANES) * (int64_t)sizeof(WORK);
    const int64_t ahead = search->is_cached ? 0 : rows_ahead(columns * (int64_t)sizeof(WORK), pitch, 1) / 2;
    int64_t first = 0;
    for (; first + LANES <= search->rows; first += LANES) {
        const char *row = search->plane.data + first * pitch;
        VECTOR rows[LANES][2], pending[5], lowest;
        UNROLLED
        for (int i = 0; i < LANES; i++, row = next_row(row, pitch)) {
            for (int k = 0; k < vectors; k++)
                prefetch_near(row, ahead + k * VECTOR_BYTES);
            rows[i][0] = vectors == 1 ? TYPED(take_first)(how, row, columns) : TYPED(take)(how, row);
            rows[i][1] = vectors == 1 ? rows[i][0] : TYPED(take)(how, row + last);
            lowest = TYPED(add_to_totals)(COMBINE_MIN, pending, i,
                                          vectors == 1 ? rows[i][0]
                                                       : TYPED(combine)(COMBINE_MIN, rows[i][0], rows[i][1]));
        }
        if (top_bits((vector_i32)TYPED(is_nan)(lowest)))
            break;
        /* Through memory, as a load then broadcasts with no shuffle. */
        WORK extremes[LANES];
        TYPED(store)(extremes, lowest);
        __asm__("" : "+m"(extremes));
        UNROLLED
        for (int i = 0; i < LANES; i++) {
            uint64_t bits = TYPED(equal_lanes)(rows[i][0], TYPED(splat)(extremes[i]));
            if (vectors > 1)
                bits |= TYPED(equal_lanes)(rows[i][1], TYPED(splat)(extremes[i])) << (columns - LANES) * each;
            search->numbers[first + i] = search->first_number + __builtin_ctzll(bits) / each;
        }
    }
    return first;
}

#if WORK_IS_FLOAT
/* In each lane, the lowest value so far and its column. */
#define LEADERS TYPED(leaders)
typedef struct {
    VECTOR values;
    MASK columns;
} LEADERS;

INLINE void TYPED(challenge)(LEADERS *leaders, VECTOR values, MASK columns) {
    leaders->columns =
        (MASK)TYPED(blend)(values < leaders->values, (VECTOR)columns, (VECTOR)leaders->columns);
    leaders->values = TYPED(first_if_lower)(values, leaders->values);
}

/* The winner's column in a row of two vectors or more, in one pass and with no branch on its values; or -1 if it may hold a NaN. The
 * last vectors overlap those before them. */
INLINE int64_t TYPED(find_lowest)(struct combining how, const char *row, int64_t columns, int64_t ahead) {
    const MASK lanes = (MASK)((vector_i32){WORD_NUMBERS} / (int)(sizeof(WORK) / 4)) & (LANES - 1);
    LEADERS even = {TYPED(take)(how, row), lanes},
            odd = {TYPED(take)(how, row + VECTOR_BYTES), lanes + LANES};
    VECTOR sum = even.values + odd.values;
    MASK at = lanes;
    for (int64_t column = 2 * LANES; column < columns; column += 2 * LANES) {
        if (column + 2 * LANES > columns) {
            column = columns - 2 * LANES;
            at = lanes + (int32_t)(column - 2 * LANES);
        }
        at += 2 * LANES;
        const char *const from = row + column * (int64_t)sizeof(WORK);
        if (ahead)
            prefetch_range(from, ahead, 2 * VECTOR_BYTES);
        const VECTOR first = TYPED(take)(how, from), second = TYPED(take)(how, from + VECTOR_BYTES);
        TYPED(challenge)(&even, first, at);
        TYPED(challenge)(&odd, second, at + LANES);
        sum += first + second;
    }
    const VECTOR lowest = TYPED(total)(COMBINE_MIN, TYPED(first_if_lower)(even.values, odd.values));
    const vector_u32 winners = lower_words((vector_u32)(even.columns | (even.values != lowest)),
                                           (vector_u32)(odd.columns | (odd.values != lowest)));
    return top_bits((vector_i32)TYPED(is_nan)(sum)) ? -1 : (int64_t)lowest_word(winners, sizeof(WORK) / 4);
}

static void TYPED(search_plain_rows)(const struct search *call) {
    const struct search search = *call;
    const int64_t ahead =
        search.is_cached ? 0 : rows_ahead(search.columns * (int64_t)sizeof(WORK), search.plane.pitch, 1);
    for (int64_t i = 0; i < search.rows; i++) {
        const char *const row = search.plane.data + i * search.plane.pitch;
        if (ahead)
            prefetch_range(row, ahead, 2 * VECTOR_BYTES);
        const int64_t column =
            TYPED(find_lowest)((struct combining){COMBINE_MIN, search.flip}, row, search.columns, ahead);
        if (column < 0)
            TYPED(search_long_row)(call, row, search.result + i);
        else
            TYPED(note_winner)
        (search.result + i, row + column * (int64_t)sizeof(WORK), search.first_number + column);
    }
}
#undef LEADERS
#endif

static void TYPED(search_rows)(const struct search *call);

/* The same for all the rows. Those that are left go by way of pairs. */
static void TYPED(number_rows)(const struct search *call) {
    axf_pair pairs[LANES];
    for (struct search rest = *call; rest.rows > 0;) {
        int64_t done = rest.columns <= LANES ? TYPED(number_bands)(&rest, 1) : TYPED(number_bands)(&rest, 2);
        if (done == 0) {
            struct search band = rest;
            band.rows = done = TYPED(lanes_for)(rest.rows);
            band.result = pairs;
            band.numbers = NULL;
            TYPED(search_rows)(&band);
            for (int64_t i = 0; i < done; i++)
                rest.numbers[i] = pairs[i].number;
        }
        rest.rows -= done;
        rest.numbers += done;
        rest.plane.data = moved(rest.plane.data, done * rest.plane.pitch);
    }
}

static void TYPED(search_rows)(const struct search *call) {
    const struct search search = *call;
    const int64_t pitch = search.plane.pitch, bytes = search.columns * (int64_t)sizeof(WORK);
    if (search.numbers) {
        TYPED(number_rows)(call);
        return;
    }
#if WORK_IS_FLOAT
    if (!search.takes_last && !search.presence.data && search.columns > 4 * LANES &&
        bytes <= LONGEST_PLAIN_SEARCH_BYTES) {
        TYPED(search_plain_rows)(call);
        return;
    }
#endif
    if (bytes > SHORT_SEARCH_BYTES && !search.presence.data) {
        for (int64_t row = 0; row < search.rows; row++)
            TYPED(search_long_row)(call, search.plane.data + row * pitch, search.result + row);
        return;
    }
    /* A few rows at a time, which are still in the cache when their extremes are looked for. */
    enum { MOST_ROWS = 8 * LANES };
    const bool are_streams = tuning.reads_streams && bytes > SPAN_BYTES;
    const int64_t batch = bytes <= VECTOR_BYTES || are_streams ? MOST_ROWS : LANES;
    WORK extremes[MOST_ROWS + LANES];
    struct fold fold = {{COMBINE_MIN, search.flip},
                        search.plane,
                        .columns = search.columns,
                        .result = extremes,
                        .is_cached = true};
    for (int64_t first = 0; first < search.rows; first += batch) {
        fold.plane.data = search.plane.data + first * pitch;
        fold.rows = search.rows - first < batch ? search.rows - first : batch;
        TYPED(each_row)(&fold);
        /* The CPU stops reading ahead while the rows are searched. */
        if (pitch == bytes && !are_streams)
            prefetch_range(fold.plane.data, tuning.prefetch_bytes, batch * bytes);
        TYPED(locate_in_rows)
        (&search, first, fold.rows, extremes, pitch == bytes && are_streams ? batch * bytes : 0);
    }
}

/* Brings one vector of the best values, and of their row numbers, up to date with some rows. */
INLINE void TYPED(search_band)(const struct search *search, bool is_plain, int64_t first, int64_t rows,
                               int64_t at, int lanes, int64_t ahead) {
    const struct combining how = {COMBINE_MIN, search->flip};
    char *bests = search->room + at, *numbers = bests + padded_bytes(search->columns, sizeof(WORK));
    VECTOR best = TYPED(load)(bests), number = TYPED(load)(numbers);
    MASK row_number = (MASK){0} + (int32_t)first;
    const char *row = search->plane.data + first * search->plane.pitch + at;
    _Pragma("GCC unroll 8") for (int64_t i = 0; i < rows;
                                 i++, row = moved(row, search->plane.pitch), row_number += 1) {
        if (ahead)
            prefetch(row, ahead);
        VECTOR value = TYPED(take_lanes)(how, row, lanes);
        MASK wins = TYPED(takes_over)(value, best, !is_plain && search->takes_last);
        if (!is_plain && search->presence.data) {
            const char *presence = search->presence.data + (first + i) * search->presence.pitch + at;
            wins = (wins | ((MASK)number < 0)) & (TYPED(load_first)(presence, lanes) != 0);
        }
        best = TYPED(choose)(wins, value, best);
        number = TYPED(choose)(wins, (VECTOR)row_number, number);
    }
    TYPED(store)(bests, best);
    TYPED(store)(numbers, number);
}

/* The winners' numbers of some whole columns, in registers. Several vectors go side by side, as each waits on itself. */
INLINE void TYPED(number_winners)(const struct search *search, int vectors, int64_t column, int64_t ahead) {
    const struct combining how = {COMBINE_MIN, search->flip};
    const char *row = search->plane.data + column * (int64_t)sizeof(WORK);
    VECTOR best[SEARCHED_VECTORS], number[SEARCHED_VECTORS];
    MASK row_number = {0};
    UNROLLED
    for (int k = 0; k < vectors; k++) {
        best[k] = TYPED(take)(how, row + k * VECTOR_BYTES);
        number[k] = (VECTOR)row_number;
    }
    for (int64_t i = 1; i < search->rows; i++) {
        if (ahead)
            prefetch_range(row, ahead, vectors * VECTOR_BYTES);
        row += search->plane.pitch;
        row_number += 1;
        UNROLLED
        for (int k = 0; k < vectors; k++) {
            const VECTOR value = TYPED(take)(how, row + k * VECTOR_BYTES);
            const MASK wins = TYPED(takes_over)(value, best[k], false);
            best[k] = TYPED(blend)(wins, value, best[k]);
            number[k] = TYPED(blend)(wins, (VECTOR)row_number, number[k]);
        }
    }
    if (ahead)
        prefetch_range(row, ahead, vectors * VECTOR_BYTES);
    typedef int64_t wide __attribute__((vector_size(LANES * sizeof(int64_t))));
    UNROLLED
    for (int k = 0; k < vectors; k++) {
        const wide numbers = __builtin_convertvector((MASK)number[k], wide) + search->first_number;
        memcpy(search->numbers + column + k * LANES, &numbers, sizeof numbers);
    }
}

/* For few rows. The last vector overlaps the one before it. */
static void TYPED(search_short_columns)(const struct search *call) {
    const struct search search = *call;
    const int64_t ahead = search.is_cached ? 0 : tuning.prefetch_bytes / BAND_ROWS;
    int64_t column = 0;
    for (; column + SEARCHED_VECTORS * LANES <= search.columns; column += SEARCHED_VECTORS * LANES)
        TYPED(number_winners)(&search, SEARCHED_VECTORS, column, ahead);
    for (const int64_t last = search.columns - LANES; column < search.columns; column += LANES)
        TYPED(number_winners)(&search, 1, column < last ? column : last, 0);
}

static void TYPED(search_columns)(const struct search *call) {
    const struct search search = *call;
    const bool is_plain = !search.takes_last && !search.presence.data;
    if (search.numbers && is_plain && search.columns >= LANES &&
        (search.is_cached || search.rows <= BAND_ROWS)) {
        TYPED(search_short_columns)(call);
        return;
    }
    const int64_t bytes = search.columns * (int64_t)sizeof(WORK);
    char *numbers = search.room + padded_bytes(bytes, 1);
    /* With no element left out, the first row wins unless another beats the worst value. */
    for (int64_t at = 0; at < bytes; at += VECTOR_BYTES) {
        TYPED(store)(search.room + at, TYPED(neutral)(COMBINE_MIN));
        TYPED(store)(numbers + at, (VECTOR)((MASK){0} - (search.presence.data != NULL)));
    }
    const int64_t ahead =
        search.is_cached || rows_are_streams(bytes) ? 0 : rows_ahead(bytes, search.plane.pitch, BAND_ROWS);
    for (int64_t first = 0; first < search.rows; first += BAND_ROWS) {
        int64_t rows = search.rows - first < BAND_ROWS ? search.rows - first : BAND_ROWS, at = 0;
        for (; is_plain && rows == BAND_ROWS && at + VECTOR_BYTES <= bytes; at += VECTOR_BYTES)
            TYPED(search_band)(&search, true, first, BAND_ROWS, at, LANES, ahead);
        for (; is_plain && at + VECTOR_BYTES <= bytes; at += VECTOR_BYTES)
            TYPED(search_band)(&search, true, first, rows, at, LANES, ahead);
        for (; at < bytes; at += VECTOR_BYTES)
            TYPED(search_band)
        (&search, false, first, rows, at, TYPED(lanes_for)((bytes - at) / (int64_t)sizeof(WORK)), ahead);
    }
    if (search.numbers) {
#pragma omp simd
        for (int64_t column = 0; column < search.columns; column++) {
            const int64_t number =
                sizeof(WORK) == 4 ? ((int32_t *)numbers)[column] : ((int64_t *)numbers)[column];
            search.numbers[column] = number < 0 ? -1 : search.first_number + number;
        }
        return;
    }
    for (int64_t column = 0; column < search.columns; column++) {
        int64_t number = sizeof(WORK) == 4 ? ((int32_t *)numbers)[column] : ((int64_t *)numbers)[column];
        uint64_t value = sizeof(WORK) == 4 ? ((uint32_t *)search.room)[column] ^ (uint32_t)search.flip
                                           : ((uint64_t *)search.room)[column] ^ search.flip;
        search.result[column] =
            number < 0 ? (axf_pair){{0}, -1} : (axf_pair){{value}, search.first_number + number};
    }
}
