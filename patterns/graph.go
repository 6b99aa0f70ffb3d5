package patterns

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"
)

// A Graph holds who follows whom. Both directions of a follow change in one step, also on a
// cluster, where a popular user's followers spread over the servers.
type Graph struct {
	index     index // followers are its items, and those they follow its labels
	name      string
	mutualTTL time.Duration
}

// GraphOptions configures [NewGraph].
type GraphOptions struct {
	// Partitions is the number of hash slots that users spread over; 16 by default. It decides
	// where a follow is stored, so it can't change once there is data: with another number than
	// that of the first write, every call fails.
	Partitions int
	// MutualTTL is how long an answer of [Graph.Mutual] is kept and given again, whatever
	// changes meanwhile. By default none is kept.
	MutualTTL time.Duration
}

// A Suggestion is someone to follow.
type Suggestion struct {
	User   string
	Shared int // how many of those whom the asker follows follow this user
}

// NewGraph returns the follow graph with this name.
func NewGraph(store *Store, name string, options GraphOptions) *Graph {
	return &Graph{newIndex(store, "graph", name, options.Partitions, "following", "followers"), name, options.MutualTTL}
}

// Follow makes user a follower of others. Users may follow themselves.
func (g *Graph) Follow(ctx context.Context, user string, others ...string) error {
	return g.index.link(ctx, user, others)
}

// Unfollow undoes Follow.
func (g *Graph) Unfollow(ctx context.Context, user string, others ...string) error {
	return g.index.unlink(ctx, user, others)
}

// Follows reports whether user follows other.
func (g *Graph) Follows(ctx context.Context, user, other string) (bool, error) {
	follows, err := g.index.linked(ctx, user, []string{other})
	return follows[other], err
}

// Following returns those whom user follows, sorted.
func (g *Graph) Following(ctx context.Context, user string) ([]string, error) {
	return g.index.labels(ctx, user)
}

// FollowerCount is the number of user's followers.
func (g *Graph) FollowerCount(ctx context.Context, user string) (int64, error) {
	return g.index.size(ctx, user)
}

// Followers yields user's followers in no order and in bounded memory, and ends after an error.
// Whoever follows throughout is yielded; if the followers change meanwhile, some may come twice.
func (g *Graph) Followers(ctx context.Context, user string) iter.Seq2[string, error] {
	return func(yield func(string, error) bool) {
		for page, err := range g.index.scan(ctx, user) {
			if err != nil {
				yield("", err)
				return
			}
			for _, follower := range page {
				if !yield(follower, nil) {
					return
				}
			}
		}
	}
}

// Mutual returns those who follow both a and b, sorted.
func (g *Graph) Mutual(ctx context.Context, a, b string) ([]string, error) {
	both := TagQuery{All: []string{a, b}}
	if g.mutualTTL <= 0 {
		return g.index.search(ctx, both)
	}
	client, key := g.index.store.client, "mutual:"+join(g.name, min(a, b), max(a, b))
	if kept, err := client.Get(ctx, key).Result(); !errors.Is(err, redis.Nil) {
		return split(kept), err
	}
	users, err := g.index.search(ctx, both)
	if err != nil {
		return nil, err
	}
	return users, client.Do(ctx, "set", key, join(users...), "px", millis(g.mutualTTL)).Err()
}

// FollowersExcept returns those who follow a and don't follow b, sorted.
func (g *Graph) FollowersExcept(ctx context.Context, a, b string) ([]string, error) {
	return g.index.search(ctx, TagQuery{All: []string{a}, None: []string{b}})
}

// suggestionSample bounds the work of Suggest to its square.
const suggestionSample = 500

// Suggest returns up to n users whom user doesn't follow yet, ranked by how many of those whom
// user follows follow them, then by id. Of anyone who follows more than 500, a random 500 count.
func (g *Graph) Suggest(ctx context.Context, user string, n int) ([]Suggestion, error) {
	if err := g.index.check(ctx); err != nil {
		return nil, err
	}
	store := g.index.store
	friends, err := store.client.SRandMemberN(ctx, g.index.itemKey(user), suggestionSample).Result()
	if err != nil {
		return nil, err
	}
	cmds := make([]*redis.StringSliceCmd, len(friends))
	err = store.pipeline(ctx, func(pipe redis.Pipeliner) {
		for i, friend := range friends {
			cmds[i] = pipe.SRandMemberN(ctx, g.index.itemKey(friend), suggestionSample)
		}
	})
	if err != nil {
		return nil, err
	}
	shared := map[string]int{}
	for _, cmd := range cmds {
		for _, candidate := range cmd.Val() {
			shared[candidate]++
		}
	}
	delete(shared, user)
	ranked := slices.SortedFunc(maps.Keys(shared), func(a, b string) int {
		return cmp.Or(shared[b]-shared[a], strings.Compare(a, b))
	})

	var suggestions []Suggestion
	for batch := range slices.Chunk(ranked, batchSize) {
		if len(suggestions) >= n {
			break
		}
		followed, err := g.index.linked(ctx, user, batch)
		if err != nil {
			return nil, err
		}
		for _, candidate := range batch {
			if !followed[candidate] && len(suggestions) < n {
				suggestions = append(suggestions, Suggestion{candidate, shared[candidate]})
			}
		}
	}
	return suggestions, nil
}
