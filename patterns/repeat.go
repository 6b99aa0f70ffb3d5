package patterns

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/robfig/cron/v3"
)

const (
	// tickUniqueFor is how long the id of a recurring job stays taken.
	tickUniqueFor = time.Hour
	// latestTick is how late one may be pushed. The rest of the hour is for clocks that differ.
	latestTick = 30 * time.Minute
)

var cronParser = cron.NewParser(cron.SecondOptional | cron.Minute | cron.Hour | cron.Dom | cron.Month | cron.Dow | cron.Descriptor)

// Repeat pushes value at the times of a cron expression, until ctx ends, and then returns nil. Any
// number of processes may call it with the same name, and each time gives one job, whose id is like
// "name@2030-01-02T09:00:00Z". A time at which none of them is running is skipped.
//
// The expression has five fields, or six with seconds first, or is like "@daily" or "@every 90s".
// It is in UTC unless it begins like "CRON_TZ=Europe/Oslo ". Then a time that the clocks skip in
// spring does not come, and one that they repeat in autumn comes twice.
//
// While the server is down, Repeat keeps trying to push the job that is due, and skips those that
// come due meanwhile. It returns an error after half an hour of that, or as [Queue.Work] would.
func (q *Queue[T]) Repeat(ctx context.Context, name, expression string, value T, options ...PushOption) error {
	schedule, err := parseCron(expression)
	if err != nil {
		return fmt.Errorf("patterns: the cron expression %.100q: %w", expression, err)
	}
	// Mistakes show now, and not at the first of the times.
	if at, err := q.place(options); err != nil {
		return err
	} else if at.chosen {
		return errors.New("patterns: Repeat takes no ID: it makes one for each job from the name")
	}
	at, err := q.place(append([]PushOption{ID(name)}, options...))
	if err != nil {
		return err
	}
	if _, err := encodeJob(name, value); err != nil {
		return err
	}
	for at.unique = tickUniqueFor; ; {
		tick := schedule.Next(time.Now().UTC())
		if tick.IsZero() {
			return fmt.Errorf("patterns: the cron expression %.100q names no time in the next five years", expression)
		}
		// A timer does not follow the wall clock when that is set, or when the machine sleeps.
		for time.Now().Before(tick) {
			if !sleep(ctx, min(time.Until(tick), time.Minute)) {
				return nil
			}
		}
		at.id = name + "@" + tick.UTC().Format(time.RFC3339)
		if err := q.pushTick(ctx, tick, value, at); err != nil && ctx.Err() == nil {
			return fmt.Errorf("patterns: pushing the job %q: %w", at.id, err)
		}
	}
}

// pushTick pushes nothing if it is too late to tell whether another process has.
func (q *Queue[T]) pushTick(ctx context.Context, tick time.Time, value T, at placement) error {
	element, err := encodeJob(at.id, value)
	if err != nil {
		return err
	}
	for try := 1; time.Since(tick) < latestTick; try++ {
		err = q.broker.push(ctx, element, at)
		if err == nil || hopeless(err) || !sleep(ctx, backoff(try, 50*time.Millisecond, 2*time.Second)) {
			break
		}
	}
	return err
}

func parseCron(expression string) (cron.Schedule, error) {
	fields := strings.Fields(expression)
	if len(fields) == 1 && strings.Contains(fields[0], "TZ=") {
		return nil, errors.New("it has only a time zone") // on which the parser panics
	}
	schedule, err := cronParser.Parse(strings.Join(fields, " "))
	if every, ok := schedule.(cron.ConstantDelaySchedule); ok {
		return multiples(every.Delay), nil
	}
	return schedule, err
}

// multiples is "@every". The library counts from each caller's start, and so callers would disagree.
type multiples time.Duration

func (m multiples) Next(after time.Time) time.Time {
	return after.Truncate(time.Duration(m)).Add(time.Duration(m))
}
