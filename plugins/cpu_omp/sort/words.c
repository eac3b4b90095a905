/* A radix sort from the highest digit down, until a piece is short enough for the network. A piece that holds no wanted
 * place is left as it is, which makes the sort a selection. Words with few runs are merged instead. */
#include "sort/words.h"

#include "term/range.h"

enum {
    LEAST_DIGIT_BITS = 6,
    MOST_LEVELS = 64 / LEAST_DIGIT_BITS + 1,
    PIECE_ROWS = 64, /* small bins are joined until they would overfill a tile of so many */
    LEAST_TO_COUNT = 512,
    LEAST_FOR_TEAM = 1 << 16,
    SLICES_FOR_THREAD = 8,
    WORDS_FOR_TURN = 64,
    TILE_BYTES = (MOST_SHORT_ROWS + NETWORK_BLOCK_ROWS) * MAX_VECTOR_BYTES
};

static_assert(LEAST_TO_COUNT <= 2 * MOST_SHORT_ROWS, "a radix pass needs its scratch");

static int64_t most_short(const struct sort_kernels *kernels) {
    return (int64_t)MOST_SHORT_ROWS * kernels->lanes;
}

size_t workers_bytes(int64_t count, int threads) {
    return TILE_BYTES + (size_t)threads * sizeof(struct part) +
           (count > LEAST_TO_COUNT ? sizeof(int64_t[MOST_LEVELS][MOST_BINS]) : 0);
}

struct workers workers_in(void *scratch, const struct sort_kernels *kernels, const struct team *team) {
    struct part *parts = (struct part *)((char *)scratch + TILE_BYTES);
    return (struct workers){kernels, team, parts, scratch, (int64_t *)(parts + (team ? team->threads : 1))};
}

struct parted {
    struct part *parts;
    int64_t count, part_count;
    part_body *body;
    const void *job;
};

static void run_parts(const void *job, int64_t begin, int64_t end, void *scratch) {
    (void)scratch;
    const struct parted *all = job;
    for (int64_t part = begin; part < end; part++)
        all->body(all->job, &all->parts[part], share_start(all->count, all->part_count, part),
                  share_start(all->count, all->part_count, part + 1));
}

static bool takes_the_team(const struct workers *workers, int64_t count) {
    return workers->team && count >= LEAST_FOR_TEAM;
}

int for_each_part(const struct workers *workers, int64_t count, part_body *body, const void *job) {
    if (!takes_the_team(workers, count)) {
        body(job, workers->parts, 0, count);
        return 1;
    }
    const int threads = workers->team->threads;
    share_items(workers->team, threads, run_parts,
                &(struct parted){workers->parts, count, threads, body, job});
    return threads;
}

struct key_range range_of_parts(const struct workers *workers, int64_t count, part_body *body,
                                const void *job) {
    struct key_range range = NO_KEYS;
    for (int part = for_each_part(workers, count, body, job) - 1; part >= 0; part--)
        range = both_ranges(range, workers->parts[part].range);
    return range;
}

/* Some neighbouring places of the order, whose words are in `data`. Sorted, they go to `home`, which is either array. */
struct piece {
    const struct sort_kernels *kernels;
    const struct ordering *ordering;
    char *data, *other, *home;
    int64_t first_place, count;
    /* Of its pass. */
    struct digits digits;
    const int64_t *bin_ends;
    int64_t least_for_team; /* a bin of so many words is left for all the threads together */
};

static bool is_wanted(const struct piece *piece) {
    const struct ordering *ordering = piece->ordering;
    bool is_listed = ordering->place_count == 0;
    for (int64_t i = 0; i < ordering->place_count && !is_listed; i++)
        is_listed = (uint64_t)(ordering->places[i] - piece->first_place) < (uint64_t)piece->count;
    return is_listed && piece->first_place < ordering->end && piece->count > 0;
}

static int64_t bytes_of(const struct piece *piece, int64_t words) {
    return words * piece->kernels->word_bytes;
}

static void find_range(const void *job, struct part *part, int64_t begin, int64_t end) {
    const struct piece *piece = job;
    part->range = piece->kernels->find_range(piece->data + bytes_of(piece, begin), end - begin);
}

static void count_digits(const void *job, struct part *part, int64_t begin, int64_t end) {
    const struct piece *piece = job;
    memset(part->counts, 0, (size_t)piece->digits.bins * sizeof *part->counts);
    piece->kernels->count_digits(piece->data + bytes_of(piece, begin), end - begin, piece->digits,
                                 part->counts);
}

static void distribute(const void *job, struct part *part, int64_t begin, int64_t end) {
    const struct piece *piece = job;
    piece->kernels->distribute(piece->data + bytes_of(piece, begin), piece->other, end - begin, piece->digits,
                               part->counts);
}

/* Where a digit is the whole word, the counts say all. */
static void fill_from_counts(const void *job, struct part *part, int64_t begin, int64_t end) {
    (void)part;
    const struct piece *piece = job;
    for (int64_t bin = 0; begin < end; bin++) {
        const int64_t count = min(piece->bin_ends[bin], end) - begin;
        if (count <= 0)
            continue;
        piece->kernels->fill(piece->home + bytes_of(piece, begin), count, piece->digits.low + (uint64_t)bin);
        begin += count;
    }
}

static void bring_home(const void *job, struct part *part, int64_t begin, int64_t end) {
    (void)part;
    const struct piece *piece = job;
    const char *away = piece->home == piece->data ? piece->other : piece->data;
    memcpy(piece->home + bytes_of(piece, begin), away + bytes_of(piece, begin),
           (size_t)bytes_of(piece, end - begin));
}

/* Each part's counts become its first place in each bin. */
static void count_bins(const struct workers *workers, struct piece *piece) {
    const int parts = for_each_part(workers, piece->count, count_digits, piece);
    int64_t place = 0;
    for (int64_t bin = 0; bin < piece->digits.bins; bin++) {
        for (int part = 0; part < parts; part++) {
            const int64_t count = workers->parts[part].counts[bin];
            workers->parts[part].counts[bin] = place;
            place += count;
        }
        workers->bin_ends[bin] = place;
    }
    piece->bin_ends = workers->bin_ends;
}

static void sort_piece(struct workers workers, struct piece piece);

/* Those that start from `begin` up to `end`, and are for the team or not, as `workers` is. */
static void sort_bins(struct workers workers, const struct piece *whole, int64_t begin, int64_t end) {
    const int64_t joined = (int64_t)PIECE_ROWS * whole->kernels->lanes;
    for (int64_t bin = 0, start = 0; bin < whole->digits.bins && start < end;
         start = whole->bin_ends[bin++]) {
        while (bin + 1 < whole->digits.bins && whole->bin_ends[bin + 1] - start <= joined)
            bin++;
        const int64_t count = whole->bin_ends[bin] - start, shift = bytes_of(whole, start);
        if (start >= begin && (count >= whole->least_for_team) == (workers.team != NULL))
            sort_piece(workers, (struct piece){whole->kernels, whole->ordering, whole->other + shift,
                                               whole->data + shift, whole->home + shift,
                                               whole->first_place + start, count});
    }
}

struct sliced {
    const struct piece *piece;
    int64_t slices;
};

static void sort_slices(const void *job, int64_t begin, int64_t end, void *scratch) {
    const struct sliced *all = job;
    const struct piece *piece = all->piece;
    sort_bins(workers_in(scratch, piece->kernels, NULL), piece, share_start(piece->count, all->slices, begin),
              share_start(piece->count, all->slices, end));
}

/* Few bins are the quickest to fill, if one more pass then finishes each. Else bins should suit the network. */
static int choose_digit_bits(const struct piece *piece, int bits) {
    if (bits <= MOST_DIGIT_BITS)
        return bits;
    if (bits <= LEAST_DIGIT_BITS + MOST_DIGIT_BITS &&
        piece->count >> LEAST_DIGIT_BITS > most_short(piece->kernels))
        return LEAST_DIGIT_BITS;
    return (int)min(max(bit_length(piece->count) - 7, LEAST_DIGIT_BITS), MOST_DIGIT_BITS);
}

static void sort_piece(struct workers workers, struct piece piece) {
    if (!is_wanted(&piece))
        return;
    const bool counts_bytes = piece.ordering->narrow_bits == 8 && piece.count > LEAST_TO_COUNT;
    if (piece.count <= most_short(piece.kernels) && !counts_bytes) {
        piece.kernels->sort_short(piece.data, piece.home, piece.count, workers.tile);
        return;
    }
    const int number_bits = piece.ordering->number_bits;
    const struct key_range range = range_of_parts(&workers, piece.count, find_range, &piece);
    const uint64_t low = range.low >> number_bits << number_bits;
    const int bits = bits_in((range.high - low) >> number_bits);
    if (bits == 0) {
        if (piece.home != piece.data)
            for_each_part(&workers, piece.count, bring_home, &piece);
        return;
    }
    const int digit_bits = choose_digit_bits(&piece, bits);
    piece.digits = (struct digits){low, number_bits + bits - digit_bits};
    piece.digits.bins = (int64_t)((range.high - low) >> piece.digits.shift) + 1;
    count_bins(&workers, &piece);
    if (piece.digits.shift == 0) {
        for_each_part(&workers, piece.count, fill_from_counts, &piece);
        return;
    }
    for_each_part(&workers, piece.count, distribute, &piece);
    if (digit_bits == bits) {
        if (piece.home != piece.other)
            for_each_part(&workers, piece.count, bring_home, &piece);
        return;
    }
    workers.bin_ends += MOST_BINS;
    piece.least_for_team = INT64_MAX;
    if (takes_the_team(&workers, piece.count)) {
        const int64_t slices = (int64_t)SLICES_FOR_THREAD * workers.team->threads;
        piece.least_for_team = max(2 * piece.count / slices, LEAST_FOR_TEAM);
        share_items(workers.team, slices, sort_slices, &(struct sliced){&piece, slices});
    } else {
        workers.team = NULL;
    }
    sort_bins(workers, &piece, 0, piece.count);
}

static uint64_t word_in(const struct sort_kernels *kernels, const void *words, int64_t at) {
    return kernels->word_bytes == 4 ? ((const uint32_t *)words)[at] : ((const uint64_t *)words)[at];
}

/* Single words that are out of place cost two moves of the others, however many they are. Long runs are merged. */
static void sort_few_runs(const struct workers *workers, char *words, char *spare, int64_t count) {
    const struct sort_kernels *kernels = workers->kernels;
    if (word_in(kernels, words, count / 8) > word_in(kernels, words, count * 3 / 8) &&
        word_in(kernels, words, count * 5 / 8) > word_in(kernels, words, count * 7 / 8))
        kernels->reverse(words, count);
    const struct strays strays = kernels->take_out_strays(words, count, spare);
    sort_piece(*workers, (struct piece){kernels, &(struct ordering){.end = count}, spare,
                                        words + (strays.end - strays.count) * kernels->word_bytes, spare, 0,
                                        strays.count});
    kernels->put_back(words, strays.end - strays.count, spare, strays.count);
    if (strays.end < count)
        kernels->merge_runs(words, spare, count);
}

void sort_words(const struct workers *workers, const struct ordering *ordering, void *words, void *spare,
                int64_t count) {
    const struct sort_kernels *kernels = workers->kernels;
    /* The network is so quick that only a very few runs beat it. Narrow keys take two passes at most. */
    const int64_t turns =
        count <= most_short(kernels) ? 4 + count / (4 * WORDS_FOR_TURN) : count / WORDS_FOR_TURN;
    if (count > WORDS_FOR_TURN && !ordering->narrow_bits && kernels->turns_at_most(words, count, turns))
        sort_few_runs(workers, words, spare, count);
    else
        sort_piece(*workers, (struct piece){kernels, ordering, words, spare, words, 0, count});
}

/* Seen as a matrix, the words have a minimum in each column. `wanted` of those are not above the wanted-th lowest. */
int64_t keep_lowest(const struct workers *workers, void *words, void *spare, int64_t count, int64_t wanted,
                    int number_bits) {
    enum { LEAST_COLUMNS = 64, LEAST_ROWS = 4 };
    const struct sort_kernels *kernels = workers->kernels;
    const int64_t columns = parts_in(2 * wanted, LEAST_COLUMNS) * LEAST_COLUMNS, last = wanted - 1;
    if (count / columns < LEAST_ROWS)
        return count;
    char *minima = spare;
    kernels->find_minima(words, count / columns, columns, minima);
    sort_words(workers, &(struct ordering){.end = wanted, .places = &last, .place_count = 1}, minima,
               minima + columns * kernels->word_bytes, columns);
    const uint64_t limit = word_in(kernels, minima, last);
    return kernels->keep_up_to(words, count, limit | ((UINT64_C(1) << number_bits) - 1));
}
