package patterns

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strconv"
	"strings"
	"time"
)

// A DeadLetter is a job that was given up, and why. Of one that another program put on the dead
// list, only ID and Value are known. Letters with the same ID and Value tell of the last to die.
type DeadLetter struct {
	ID       string // the job's, or a digest of an element that is not a job
	Value    string // the job's, as JSON, or all of an element that is not a job
	Priority Priority
	Tries    int
	Time     time.Time
	Reason   string // the last error, cut to 4 KiB, or "lease ran out"
}

// maxReasonBytes is the server's own limit on Sheaf.
const maxReasonBytes = 4 << 10

// lettersPerPage is smaller than a batch, since a letter may be large.
const lettersPerPage = 200

// parseLetter reads an element and its note from dead.lua, "level tries unix-ms reason" or "".
func parseLetter(element, note string) DeadLetter {
	job, err := openJob(element)
	letter := DeadLetter{ID: job.ID, Value: string(job.Value)}
	if err != nil {
		letter.ID, letter.Value = fmt.Sprintf("%.16x", sha256.Sum256([]byte(element))), element
	}
	if fields := strings.SplitN(note, " ", 4); len(fields) == 4 {
		level, _ := strconv.Atoi(fields[0])
		ms, _ := strconv.ParseInt(fields[2], 10, 64)
		letter.Tries, _ = strconv.Atoi(fields[1])
		letter.Priority, letter.Time, letter.Reason = High-Priority(level-1), time.UnixMilli(ms), fields[3]
	}
	return letter
}

// eachDead calls visit with each dead letter and its element, newest first, until it returns false.
// Removals only move letters toward the head, so a walk in that direction misses none.
func (q *Queue[T]) eachDead(ctx context.Context, visit func(letter DeadLetter, element string) bool) error {
	end, err := q.keys.read(ctx, "countDead").Int()
	for ; err == nil && end > 0; end -= lettersPerPage {
		var page []string
		page, err = q.keys.read(ctx, "letters", max(end-lettersPerPage, 0), end-1).StringSlice()
		for i := len(page) - 2; i >= 0; i -= 2 {
			if !visit(parseLetter(page[i], page[i+1]), page[i]) {
				return nil
			}
		}
	}
	return err
}

// DeadLetters yields the dead letters, newest first and in bounded memory, and ends after an error.
// The loop may revive or discard those that it has seen. If older ones go meanwhile, some may come twice.
func (q *Queue[T]) DeadLetters(ctx context.Context) iter.Seq2[DeadLetter, error] {
	return func(yield func(DeadLetter, error) bool) {
		if err := q.eachDead(ctx, func(letter DeadLetter, _ string) bool { return yield(letter, nil) }); err != nil {
			yield(DeadLetter{}, err)
		}
	}
}

// Dead returns up to n of the dead jobs, oldest first. If some don't decode as T, it returns the
// others along with an error. [Queue.DeadLetters] tells why they died.
func (q *Queue[T]) Dead(ctx context.Context, n int) ([]Job[T], error) {
	dead, err := q.keys.read(ctx, "countDead").Int()
	if n = min(n, dead); err != nil || n <= 0 {
		return nil, err
	}
	elements, err := q.keys.store.client.LRange(ctx, q.keys.key("dead"), 0, int64(n)-1).Result()
	if err != nil {
		return nil, err
	}
	var jobs []Job[T]
	var failures []error
	for _, element := range elements {
		if job, err := decodeJob[T](element); err != nil {
			failures = append(failures, err)
		} else {
			jobs = append(jobs, job)
		}
	}
	return jobs, errors.Join(failures...)
}

// Revive puts the oldest n dead jobs at the back of the queue, each at its own priority and with
// all its tries. It returns how many it moved.
func (q *Queue[T]) Revive(ctx context.Context, n int) (int, error) {
	return q.removeOldest(ctx, true, n)
}

// Discard deletes the oldest n dead jobs. It returns how many it deleted.
func (q *Queue[T]) Discard(ctx context.Context, n int) (int, error) {
	return q.removeOldest(ctx, false, n)
}

// ReviveIDs is Revive for the dead letters with these ids. It reads every dead letter, so name
// many in one call. It is safe to call again after an error.
func (q *Queue[T]) ReviveIDs(ctx context.Context, ids ...string) (int, error) {
	return q.removeIDs(ctx, true, ids)
}

// DiscardIDs is Discard for the dead letters with these ids, which it finds as ReviveIDs does.
func (q *Queue[T]) DiscardIDs(ctx context.Context, ids ...string) (int, error) {
	return q.removeIDs(ctx, false, ids)
}

func (q *Queue[T]) removeOldest(ctx context.Context, revive bool, n int) (int, error) {
	// Counting first keeps this from chasing a job that dies again as fast as it is revived.
	dead, err := q.keys.read(ctx, "countDead").Int()
	removed := 0
	for left := min(n, dead); err == nil && left > 0; left -= lettersPerPage {
		var more int
		more, err = q.keys.change(ctx, noJob, "removeOldest", revive, min(left, lettersPerPage)).Int()
		removed += more
	}
	return removed, err
}

func (q *Queue[T]) removeIDs(ctx context.Context, revive bool, ids []string) (int, error) {
	wanted := make(map[string]bool, len(ids))
	for _, id := range ids {
		wanted[id] = true
	}
	var elements []any
	err := q.eachDead(ctx, func(letter DeadLetter, element string) bool {
		if wanted[letter.ID] {
			elements = append(elements, element)
		}
		return true
	})
	if err != nil {
		return 0, err
	}
	slices.Reverse(elements) // revived jobs keep their order
	removed := 0
	for batch := range slices.Chunk(elements, lettersPerPage) {
		more, err := q.keys.change(ctx, noJob, append([]any{"removeThese", revive}, batch...)...).Int()
		if removed += more; err != nil {
			return removed, err
		}
	}
	return removed, nil
}
