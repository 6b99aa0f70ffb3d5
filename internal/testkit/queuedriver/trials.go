package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/sheafdb/sheaf/patterns"
)

// A trial is one job's use of one pattern. No two jobs write the same data, and none is written twice.
type trial struct {
	// write joins the errors of its calls, so it returns nil only if each was acknowledged.
	write func(id string) error
	// read gives what prints as want, where # stands for the id.
	read func(id string) ([]any, error)
	want string
}

// trials has one for each pattern. A job's is chosen by its id, modulo their number.
func trials(ctx context.Context, s *patterns.Store) []trial {
	return []trial{
		queueTrial(ctx, s), timelineTrial(ctx, s), recentTrial(ctx, s), tagsTrial(ctx, s),
		viewersTrial(ctx, s), rolesTrial(ctx, s), graphTrial(ctx, s), raffleTrial(ctx, s),
	}
}

var noon = time.Date(2030, 1, 2, 12, 0, 0, 0, time.UTC)

func errorOf[T any](_ T, err error) error { return err }

func queueTrial(ctx context.Context, s *patterns.Store) trial {
	named := func(id string) *queue { return patterns.NewQueue[string](s, id, patterns.QueueOptions{}) }
	return trial{func(id string) error {
		q, later := named(id), patterns.Delay(time.Hour)
		return errors.Join(errorOf(q.Push(ctx, "now")), errorOf(q.Push(ctx, "later", later)),
			errorOf(q.Push(ctx, "never", later, patterns.ID("never"))), errorOf(q.Cancel(ctx, "never")), q.Pause(ctx))
	}, func(id string) ([]any, error) {
		stats, err := named(id).Stats(ctx)
		return []any{stats.Ready, stats.Scheduled, stats.Paused}, err
	}, "[1 1 true]"}
}

// The author's posts are copied, and the star's are merged in.
func timelineTrial(ctx context.Context, s *patterns.Store) trial {
	graph := patterns.NewGraph(s, "readers", patterns.GraphOptions{})
	timeline := patterns.NewTimeline(graph, "home", patterns.TimelineOptions{PopularAbove: 1})
	return trial{func(id string) error {
		post := func(author, name string) patterns.Post {
			return patterns.Post{Author: author + id, ID: name, Time: noon}
		}
		return errors.Join(graph.Follow(ctx, id, "author"+id, "star"+id), graph.Follow(ctx, "fan"+id, "star"+id),
			timeline.Publish(ctx, post("author", "removed")), timeline.Remove(ctx, post("author", "removed")),
			timeline.Publish(ctx, post("star", "merged")), timeline.Publish(ctx, post("author", "copied")))
	}, func(id string) (names []any, err error) {
		posts, err := timeline.Page(ctx, id, patterns.Post{}, 9)
		for _, post := range posts {
			names = append(names, post.Author, post.ID)
		}
		return names, err
	}, "[star# merged author# copied]"}
}

func recentTrial(ctx context.Context, s *patterns.Store) trial {
	recent := patterns.NewRecent[int](s, "events", patterns.RecentOptions{Cap: 3, TTL: time.Hour})
	return trial{func(id string) error {
		return errors.Join(recent.Add(ctx, id, 1, 2, 3), recent.Add(ctx, id, 4))
	}, func(id string) ([]any, error) {
		events, err := recent.Last(ctx, id, 9)
		return []any{events}, err
	}, "[[4 3 2]]"}
}

func tagsTrial(ctx context.Context, s *patterns.Store) trial {
	tags := patterns.NewTags(s, "articles", patterns.TagsOptions{})
	return trial{func(id string) error {
		return errors.Join(tags.Add(ctx, id, "a"+id, "b"+id), tags.Set(ctx, id, "a"+id, "c"+id, "d"+id), tags.Remove(ctx, id, "d"+id))
	}, func(id string) ([]any, error) {
		of, ofErr := tags.Of(ctx, id)
		found, err := tags.Search(ctx, patterns.TagQuery{All: []string{"a" + id, "c" + id}, None: []string{"b" + id, "d" + id}})
		return []any{of, found}, errors.Join(ofErr, err)
	}, "[[a# c#] [#]]"}
}

func viewersTrial(ctx context.Context, s *patterns.Store) trial {
	exact := patterns.NewViewers(s, "exact", patterns.ViewersOptions{Period: time.Hour})
	rough := patterns.NewViewers(s, "rough", patterns.ViewersOptions{Approximate: true, Keep: time.Hour})
	later := noon.Add(time.Hour)
	return trial{func(id string) error {
		return errors.Join(exact.Record(ctx, id, "ann", noon), exact.Record(ctx, id, "ann", later),
			rough.Record(ctx, id, "ann", noon), exact.Record(ctx, id, "bob", later))
	}, func(id string) ([]any, error) {
		counted, countErr := exact.Count(ctx, id, noon, later)
		estimated, err := rough.Count(ctx, id, noon, later)
		return []any{counted, estimated}, errors.Join(countErr, err)
	}, "[{3 2} {1 1}]"}
}

func rolesTrial(ctx context.Context, s *patterns.Store) trial {
	roles := patterns.NewRoles(s, "staff")
	return trial{func(id string) error {
		return errors.Join(roles.GrantToRole(ctx, id, "read", "write"), roles.GrantToUser(ctx, id, "invite", "pay"),
			roles.Assign(ctx, id, id, "guest"), roles.Unassign(ctx, id, "guest"),
			roles.RevokeFromUser(ctx, id, "pay"), roles.RevokeFromRole(ctx, id, "write"))
	}, func(id string) ([]any, error) {
		of, ofErr := roles.Of(ctx, id)
		permissions, err := roles.Permissions(ctx, id)
		return []any{of, permissions}, errors.Join(ofErr, err)
	}, "[[#] [invite read]]"}
}

func graphTrial(ctx context.Context, s *patterns.Store) trial {
	graph := patterns.NewGraph(s, "friends", patterns.GraphOptions{})
	return trial{func(id string) error {
		return errors.Join(graph.Follow(ctx, id, "a"+id, "b"+id), graph.Unfollow(ctx, id, "b"+id))
	}, func(id string) ([]any, error) {
		following, followingErr := graph.Following(ctx, id)
		followers, err := graph.FollowersExcept(ctx, "a"+id, "b"+id)
		return []any{following, followers}, errors.Join(followingErr, err)
	}, "[[a#] [#]]"}
}

func raffleTrial(ctx context.Context, s *patterns.Store) trial {
	return trial{func(id string) error {
		raffle := patterns.NewRaffle(s, id)
		return errors.Join(errorOf(raffle.Enter(ctx, "ann")), errorOf(raffle.Draw(ctx, "cup", 1)), errorOf(raffle.Enter(ctx, "bob")))
	}, func(id string) ([]any, error) {
		raffle := patterns.NewRaffle(s, id)
		winners, winnersErr := raffle.Winners(ctx, "cup")
		pool, err := raffle.Preview(ctx, 9)
		return []any{winners, pool}, errors.Join(winnersErr, err)
	}, "[[ann] [bob]]"}
}

// writeTrials has as many jobs under way as there are patterns.
func writeTrials(all []trial) error {
	ended := make(chan error, len(all))
	for range all {
		go func() {
			ended <- offer(func(id, _ string) error {
				n, err := strconv.Atoi(id)
				if err != nil {
					return err
				}
				return all[n%len(all)].write(id)
			})
		}()
	}
	return <-ended
}

// readTrials reads again after an error, but not after a wrong answer.
func readTrials(all []trial) error {
	var ids []int
	if err := json.NewDecoder(os.Stdin).Decode(&ids); err != nil {
		return err
	}
	var faults []error
	for _, n := range ids {
		trial, id := all[n%len(all)], strconv.Itoa(n)
		got, err := trial.read(id)
		for began := time.Now(); err != nil; got, err = trial.read(id) {
			if time.Since(began) > time.Minute {
				return err
			}
			log.Print(err)
			time.Sleep(100 * time.Millisecond)
		}
		if want := strings.ReplaceAll(trial.want, "#", id); fmt.Sprint(got) != want {
			faults = append(faults, fmt.Errorf("job %d left %v, and not %s", n, got, want))
		}
	}
	fmt.Println(len(ids), "jobs of", len(all), "patterns")
	return errors.Join(faults...)
}
