/* Input that is nearly in order: finding its monotonic runs, and merging them a vector at a time.
 *
 *     left    1 2 3 | 6 9            only what lies between the bars moves
 *     right           4 7 | 10 11
 */

static int64_t OWN(find_descent)(const void *memory, int64_t count, int64_t distance) {
    const word *words = memory;
    int64_t i = 0;
    while (i + distance + LANES <= count &&
           !top_bits((vector_i32)(OWN(load)(words + i + distance) < OWN(load)(words + i))))
        i += LANES;
    for (; i + distance < count; i++)
        if (words[i + distance] < words[i])
            return i;
    return count;
}

static int64_t OWN(find_tie)(const void *memory, int64_t count, int64_t distance, int number_bits) {
    const word *words = memory, limit = (word)1 << number_bits;
    int64_t i = 0;
    while (i + distance + LANES <= count &&
           !top_bits((vector_i32)((OWN(load)(words + i + distance) ^ OWN(load)(words + i)) < limit)))
        i += LANES;
    for (; i + distance < count; i++)
        if ((words[i + distance] ^ words[i]) < limit)
            return i;
    return count;
}

/* Of fewer than 2^32 words. */
static int64_t OWN(count_descents)(const void *memory, int64_t count) {
    const word *words = memory;
    word descents = 0;
#pragma omp simd reduction(+ : descents)
    for (int64_t i = 1; i < count; i++)
        descents += words[i] < words[i - 1];
    return (int64_t)descents;
}

static bool OWN(turns_at_most)(const void *memory, int64_t count, int64_t turns) {
    enum { BLOCK = 256 };
    const word *words = memory;
    for (int64_t first = 2; first < count && turns >= 0; first += BLOCK) {
        const int64_t end = count - first < BLOCK ? count : first + BLOCK;
        word found = 0;
#pragma omp simd reduction(+ : found)
        for (int64_t i = first; i < end; i++)
            found += (word)(words[i] < words[i - 1]) ^ (word)(words[i - 1] < words[i - 2]);
        turns -= (int64_t)found;
    }
    return turns >= 0;
}

/* How many of the sorted words are not above the limit. */
static int64_t OWN(count_up_to)(const word *words, int64_t count, word limit) {
    int64_t first = 0;
    while (count > 0) {
        const int64_t half = count / 2;
        const bool is_within = words[first + half] <= limit;
        first += is_within ? count - half : 0;
        count = half;
    }
    return first;
}

/* The next vector of a run, filled up with the highest word. */
INLINE words_vector OWN(take_vector)(const word **next, const word *end) {
    if (end - *next >= LANES) {
        *next += LANES;
        return OWN(load)(*next - LANES);
    }
    word rest[LANES];
    OWN(store)(rest, ~(words_vector){0});
    memcpy(rest, *next, (size_t)(end - *next) * WORD_BYTES);
    *next = end;
    return OWN(load)(rest);
}

INLINE void OWN(give_vector)(word **next, const word *end, words_vector value) {
    if (end - *next >= LANES) {
        OWN(store)(*next, value);
        *next += LANES;
        return;
    }
    word rest[LANES];
    OWN(store)(rest, value);
    memcpy(*next, rest, (size_t)(end - *next) * WORD_BYTES);
    *next += end - *next;
}

/* Of the two sorted runs that meet at `middle`. The higher half of each two vectors waits for the next one. */
static void OWN(merge_two)(word *start, word *middle, word *end, word *spare) {
    if (middle[-1] <= middle[0])
        return;
    start += OWN(count_up_to)(start, middle - start, middle[0]);
    end = middle + OWN(count_up_to)(middle, end - middle, middle[-1] - 1);
    memcpy(spare, start, (size_t)(middle - start) * WORD_BYTES);
    const word *left = spare, *left_end = spare + (middle - start), *right = middle;
    words_vector waiting = OWN(take_vector)(&right, end);
    word highest_waiting = waiting[LANES - 1];
    while (left < left_end || right < end) {
        const bool takes_left = right == end || (left < left_end && *left <= *right);
        const word lowest = takes_left ? *left : *right;
        words_vector next = takes_left ? OWN(take_vector)(&left, left_end) : OWN(take_vector)(&right, end);
        const word highest = next[LANES - 1];
        if (lowest < highest_waiting) {
            next = OWN(swap_lanes)(next, LANES - 1);
            OWN(exchange)(&waiting, &next);
            waiting = OWN(clean_lanes)(waiting, LANES);
            next = OWN(clean_lanes)(next, LANES);
        }
        OWN(give_vector)(&start, end, waiting);
        waiting = next;
        highest_waiting = highest > highest_waiting ? highest : highest_waiting;
    }
    OWN(give_vector)(&start, end, waiting);
}

static void OWN(reverse)(void *words, int64_t count) {
    word *first = words, *end = first + count;
    for (; end - first >= 2 * LANES; first += LANES, end -= LANES) {
        const words_vector front = OWN(load)(first), back = OWN(load)(end - LANES);
        OWN(store)(first, OWN(swap_lanes)(back, LANES - 1));
        OWN(store)(end - LANES, OWN(swap_lanes)(front, LANES - 1));
    }
    for (; end - first >= 2; first++, end--) {
        const word front = *first;
        *first = end[-1];
        end[-1] = front;
    }
}

/* Of a pair that is out of order, one at least is a stray, so both go. Many such pairs in a row are two runs that
 * overlap, which are better merged: it stops there, or where an eighth of the words have gone. */
static struct strays OWN(take_out_strays)(void *memory, int64_t count, void *spare) {
    enum { MOST_IN_A_ROW = 6 };
    word *words = memory, *strays = spare;
    int64_t kept = 0, next = 0;
    while (next < count && next - kept <= count / 8) {
        int64_t pairs = 0;
        while (pairs <= MOST_IN_A_ROW && pairs < kept && next + pairs < count &&
               words[next + pairs] < words[kept - 1 - pairs])
            pairs++;
        if (pairs > MOST_IN_A_ROW)
            break;
        for (; pairs > 0; pairs--) {
            *strays++ = words[--kept];
            *strays++ = words[next++];
        }
        const int64_t left = count - next, descent = OWN(find_descent)(words + next, left, 1);
        const int64_t rising = descent < left ? descent + 1 : left;
        if (kept < next)
            memmove(words + kept, words + next, (size_t)rising * WORD_BYTES);
        kept += rising;
        next += rising;
    }
    return (struct strays){next - kept, next};
}

static void OWN(put_back)(void *memory, int64_t count, const void *sorted, int64_t stray_count) {
    word *words = memory;
    for (const word *strays = sorted; stray_count > 0; stray_count--) {
        const word stray = strays[stray_count - 1];
        int64_t reach = 16;
        while (reach < count && words[count - reach] > stray)
            reach *= 4;
        const int64_t first = reach < count ? count - reach : 0;
        const int64_t place = first + OWN(count_up_to)(words + first, count - first, stray);
        memmove(words + place + stray_count, words + place, (size_t)(count - place) * WORD_BYTES);
        words[place + stray_count - 1] = stray;
        count = place;
    }
}

/* Gives the length of the first run, after turning it round if it falls. */
static int64_t OWN(take_run)(word *words, int64_t count) {
    const int64_t rising = OWN(find_descent)(words, count, 1);
    if (rising > 0)
        return rising < count ? rising + 1 : count;
    int64_t length = 2;
    while (length + LANES <= count &&
           !top_bits((vector_i32)(OWN(load)(words + length) > OWN(load)(words + length - 1))))
        length += LANES;
    while (length < count && words[length] <= words[length - 1])
        length++;
    OWN(reverse)(words, length);
    return length;
}

/* Each run on the stack is over twice as long as the next. */
static void OWN(merge_runs)(void *memory, void *spare, int64_t count) {
    word *starts[64], *next = memory, *const end = next + count;
    int depth = 0;
    while (next < end) {
        word *run = next;
        next += OWN(take_run)(next, end - next);
        /* Shorter runs join each other first, so that a long one is not merged with each in turn. */
        for (; depth > 1 && run - starts[depth - 2] <= next - run; depth--)
            OWN(merge_two)(starts[depth - 2], starts[depth - 1], run, spare);
        while (depth > 0 && (next == end || run - starts[depth - 1] <= 2 * (next - run))) {
            OWN(merge_two)(starts[--depth], run, next, spare);
            run = starts[depth];
        }
        starts[depth++] = run;
    }
}
