package patterns

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"
)

// A Store is a client and what is known about the servers behind it.
type Store struct {
	client redis.UniversalClient
	// native is whether the servers have Sheaf's own commands.
	native bool
	// longestBlock is how long a blocking command may wait, well inside the client's read timeout.
	longestBlock time.Duration
	layouts      *checkedLayouts
}

// New asks the servers, once, whether they have Sheaf's own commands. Of several servers, one
// must answer, and all that do must agree. The client stays the caller's to close.
//
// A [redis.Ring] is refused: it moves keys when a server is down, which would strand jobs.
func New(ctx context.Context, client redis.UniversalClient) (*Store, error) {
	s := &Store{client: client, longestBlock: 250 * time.Millisecond, layouts: new(checkedLayouts)}
	var readTimeout time.Duration
	var err error
	switch c := client.(type) {
	case *redis.Ring:
		return nil, errors.New("patterns: a Ring moves keys when a server is down; use a ClusterClient with FixedSlots")
	case *redis.ClusterClient:
		readTimeout = c.Options().ReadTimeout
		s.native, err = allNative(ctx, c)
	case *redis.Client:
		readTimeout = c.Options().ReadTimeout
		s.native, err = isNative(ctx, c)
	default:
		s.native, err = isNative(ctx, c)
	}
	if err != nil {
		return nil, fmt.Errorf("patterns: asking which commands the server has: %w", err)
	}
	if readTimeout > 0 {
		s.longestBlock = min(s.longestBlock, readTimeout/4)
	}
	return s, nil
}

func isNative(ctx context.Context, client redis.UniversalClient) (bool, error) {
	infos, err := client.Do(ctx, "command", "info", "bllease", "rpushonce").Slice()
	if err != nil || len(infos) != 2 {
		return false, err
	}
	if infos[0] != nil && infos[1] == nil {
		// The stand-in for leases would run there, but its jobs would be stranded by the upgrade.
		return false, errors.New("this Sheaf is older than the package, and lacks RPUSHONCE; upgrade the server first")
	}
	return infos[0] != nil, nil
}

func allNative(ctx context.Context, cluster *redis.ClusterClient) (bool, error) {
	var mu sync.Mutex
	answers := map[bool]string{}
	err := cluster.ForEachMaster(ctx, func(ctx context.Context, server *redis.Client) error {
		native, err := isNative(ctx, server)
		if err == nil {
			mu.Lock()
			defer mu.Unlock()
			answers[native] = server.Options().Addr
		}
		return err
	})
	switch len(answers) {
	case 0:
		return false, errors.Join(errors.New("no server answered"), err)
	case 1:
		// A server that is down gives errors for its own keys; the others are still of use.
		_, native := answers[true]
		return native, nil
	default:
		return false, fmt.Errorf("%s is Sheaf and %s is not", answers[true], answers[false])
	}
}

// FixedSlots spreads keys over independent servers. It is a value for
// [redis.ClusterOptions.ClusterSlots] that gives each address an equal run of the 16,384 hash
// slots, in order. Keys never move: a server that is down gives errors for its share. So every
// program must name the same servers in the same order.
func FixedSlots(addrs ...string) func(context.Context) ([]redis.ClusterSlot, error) {
	const slots = 16384
	addrs = slices.Clone(addrs)
	return func(context.Context) ([]redis.ClusterSlot, error) {
		if len(addrs) == 0 || len(addrs) > slots {
			return nil, fmt.Errorf("patterns: FixedSlots needs 1 to %d addresses, not %d", slots, len(addrs))
		}
		runs := make([]redis.ClusterSlot, len(addrs))
		for i, addr := range addrs {
			runs[i] = redis.ClusterSlot{
				Start: i * slots / len(addrs),
				End:   (i+1)*slots/len(addrs) - 1,
				Nodes: []redis.ClusterNode{{Addr: addr}},
			}
		}
		return runs, nil
	}
}

// pushCapped queues a push at the head of a list that keeps its first limit elements.
func (s *Store) pushCapped(ctx context.Context, pipe redis.Pipeliner, key string, limit int, elements ...any) {
	if s.native {
		sendOnce(ctx, pipe, 1, append([]any{"lpushbound", key, limit, "evict"}, elements...)...)
		return
	}
	sendOnce(ctx, pipe, 1, append([]any{"lpush", key}, elements...)...)
	pipe.LTrim(ctx, key, 0, int64(limit)-1)
}

func orDefault[N int | time.Duration](n, fallback N) N {
	if n <= 0 {
		return fallback
	}
	return n
}

// millis rounds up, so that a short time doesn't become none.
func millis(d time.Duration) int64 {
	if d <= 0 {
		return 0
	}
	return (d - 1).Milliseconds() + 1
}

func anys(texts []string) []any {
	args := make([]any, len(texts))
	for i, text := range texts {
		args[i] = text
	}
	return args
}

func sorted(texts []string, err error) ([]string, error) {
	slices.Sort(texts)
	return texts, err
}
