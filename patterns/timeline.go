package patterns

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"
)

// A Timeline gives each user of a [Graph] the newest posts of those whom the user follows.
// A post is copied to every follower's list when it is published, except that a very popular
// author's is stored once and merged in when a page is read.
type Timeline struct {
	store        *Store
	graph        index
	name         string
	limit        int
	popularAbove int
}

// TimelineOptions configures [NewTimeline]. Those who publish and those who read must agree on it.
type TimelineOptions struct {
	// Cap is the number of posts kept for each user and for each popular author; 500 by default.
	// Reading a page costs time in proportion to it.
	Cap int
	// PopularAbove is the number of followers above which an author's posts are merged in on
	// read. By default every post is copied.
	PopularAbove int
}

// A Post refers to something published; its content is the application's to keep. Posts are
// the same if all three fields are, with Time taken to the millisecond.
type Post struct {
	Author string
	ID     string
	Time   time.Time
}

// NewTimeline returns the timelines with this name, for the users of graph and in its store.
func NewTimeline(graph *Graph, name string, options TimelineOptions) *Timeline {
	return &Timeline{graph.index.store, graph.index, name, orDefault(options.Cap, 500), options.PopularAbove}
}

func (t *Timeline) key(word string, ids ...string) string {
	return "timeline:" + join(append([]string{t.name, word}, ids...)...)
}

// Publish delivers a post to the author's followers, however many, in bounded memory. If a
// server fails, the rest still get the post and an error is returned: call again with the same
// post, which readers never see twice.
func (t *Timeline) Publish(ctx context.Context, post Post) error {
	if post.Time.IsZero() {
		return errors.New("patterns: a post needs a Time")
	}
	client, entry := t.store.client, post.entry()
	// An unfinished attempt is noted, so that the next one replaces its copies. Otherwise retries
	// during an outage would fill the timelines that can be reached with this one post.
	unfinished := t.key("unfinished", post.Author)
	first, err := client.SAdd(ctx, unfinished, entry).Result()
	if err != nil {
		return err
	}
	deliver := func(pipe redis.Pipeliner, key string) {
		if first == 0 {
			pipe.LRem(ctx, key, 0, entry)
		}
		t.store.pushCapped(ctx, pipe, key, t.limit, entry)
	}

	var followers int64
	if t.popularAbove > 0 {
		if followers, err = t.graph.size(ctx, post.Author); err != nil {
			return err
		}
	}
	if t.popularAbove > 0 && followers > int64(t.popularAbove) {
		err = t.store.pipeline(ctx, func(pipe redis.Pipeliner) {
			pipe.SAdd(ctx, t.key("popular"), post.Author)
			deliver(pipe, t.key("author", post.Author))
		})
	} else {
		err = t.fanOut(ctx, post.Author, deliver)
	}
	if err != nil {
		return err
	}
	return client.SRem(ctx, unfinished, entry).Err()
}

// Remove takes a post from the timelines of those who follow its author now. After an error,
// call it again.
func (t *Timeline) Remove(ctx context.Context, post Post) error {
	entry := post.entry()
	remove := func(pipe redis.Pipeliner, key string) { pipe.LRem(ctx, key, 0, entry) }
	err := t.store.pipeline(ctx, func(pipe redis.Pipeliner) {
		remove(pipe, t.key("author", post.Author))
		pipe.SRem(ctx, t.key("unfinished", post.Author), entry)
	})
	return errors.Join(err, t.fanOut(ctx, post.Author, remove))
}

// fanOut applies a change to each follower's list, a batch to a pipeline. It goes on past
// failures and returns the first.
func (t *Timeline) fanOut(ctx context.Context, author string, change func(pipe redis.Pipeliner, key string)) error {
	var failure error
	pipe, prefix := t.store.client.Pipeline(), t.key("user")+":"
	flush := func() {
		_, err := pipe.Exec(ctx)
		failure = cmp.Or(failure, err)
	}
	for followers, err := range t.graph.scan(ctx, author) {
		if ctx.Err() != nil {
			return ctx.Err()
		}
		failure = cmp.Or(failure, err)
		for _, follower := range followers {
			if change(pipe, prefix+escape(follower)); pipe.Len() >= batchSize {
				flush()
			}
		}
	}
	flush()
	return failure
}

// Page returns up to n posts of user's timeline, newest first. For the first page, after is the
// zero Post; for the next, it is the last post of the page before. New and removed posts don't
// shift the pages. Posts by authors whom user no longer follows are left out.
func (t *Timeline) Page(ctx context.Context, user string, after Post, n int) ([]Post, error) {
	// Concurrent publishers push in any order, so only the whole list tells which posts are next.
	posts, err := t.read(ctx, []string{t.key("user", user)})
	if err != nil {
		return nil, err
	}
	var popular []string
	if t.popularAbove > 0 {
		if popular, err = t.store.client.SMembers(ctx, t.key("popular")).Result(); err != nil {
			return nil, err
		}
	}
	authors := slices.Clone(popular)
	for _, post := range posts {
		authors = append(authors, post.Author)
	}
	slices.Sort(authors)
	followed, err := t.graph.linked(ctx, user, slices.Compact(authors))
	if err != nil {
		return nil, err
	}
	var keys []string
	for _, author := range popular {
		if followed[author] {
			keys = append(keys, t.key("author", author))
		}
	}
	merged, err := t.read(ctx, keys)
	if err != nil {
		return nil, err
	}

	posts = slices.DeleteFunc(append(posts, merged...), func(post Post) bool {
		return !followed[post.Author] || !after.Time.IsZero() && newestFirst(post, after) <= 0
	})
	slices.SortFunc(posts, newestFirst)
	posts = slices.CompactFunc(posts, func(a, b Post) bool { return newestFirst(a, b) == 0 })
	return slices.Clone(posts[:min(len(posts), max(n, 0))]), nil
}

// read returns the posts of some lists.
func (t *Timeline) read(ctx context.Context, keys []string) ([]Post, error) {
	cmds := make([]*redis.StringSliceCmd, len(keys))
	err := t.store.pipeline(ctx, func(pipe redis.Pipeliner) {
		for i, key := range keys {
			cmds[i] = pipe.LRange(ctx, key, 0, int64(t.limit)-1)
		}
	})
	if err != nil {
		return nil, err
	}
	var posts []Post
	for i, cmd := range cmds {
		for _, entry := range cmd.Val() {
			post, ok := parsePost(entry)
			if !ok {
				return nil, fmt.Errorf("patterns: %q holds %q, which is not a post", keys[i], entry)
			}
			posts = append(posts, post)
		}
	}
	return posts, nil
}

// entry is the post as a list holds it: "unix-ms:author:id".
func (p Post) entry() string {
	return join(strconv.FormatInt(p.Time.UnixMilli(), 10), p.Author, p.ID)
}

func parsePost(entry string) (Post, bool) {
	fields := split(entry)
	if len(fields) != 3 {
		return Post{}, false
	}
	ms, err := strconv.ParseInt(fields[0], 10, 64)
	return Post{fields[1], fields[2], time.UnixMilli(ms)}, err == nil
}

func newestFirst(a, b Post) int {
	return cmp.Or(cmp.Compare(b.Time.UnixMilli(), a.Time.UnixMilli()), strings.Compare(b.ID, a.ID), strings.Compare(b.Author, a.Author))
}
