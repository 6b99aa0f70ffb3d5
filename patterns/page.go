package patterns

import (
	"context"
	"fmt"
	"slices"
	"strconv"

	"github.com/redis/go-redis/v9"
)

const (
	defaultPageSize = 100
	maxPageSize     = 10_000
	// maxPageSteps bounds the round trips of a page when few items match.
	maxPageSteps = 32
)

// A position is how far the pages of a query have got.
type position struct {
	partition uint
	operand   uint // which set of Any is being scanned; always 0 on Sheaf, or if there is an All
	cursor    uint64
}

func (p position) String() string { return fmt.Sprintf("%d.%d.%d", p.partition, p.operand, p.cursor) }

func (x index) page(ctx context.Context, q TagQuery, cursor string) (items []string, next string, err error) {
	if err := x.admit(ctx, q); err != nil {
		return nil, "", err
	}
	operands := uint(1)
	if !x.store.native && len(q.All) == 0 {
		operands = uint(len(q.Any))
	}
	var at position
	if cursor != "" {
		_, err := fmt.Sscanf(cursor, "%d.%d.%d", &at.partition, &at.operand, &at.cursor)
		if err != nil || at.String() != cursor || at.partition >= uint(len(x.prefixes)) || at.operand >= operands {
			return nil, "", fmt.Errorf("patterns: %.50q is not a cursor of this query", cursor)
		}
	}
	size := min(orDefault(q.Limit, defaultPageSize), maxPageSize)
	for range maxPageSteps {
		var found []string
		if found, at.cursor, err = x.store.scanQuery(ctx, x.within(x.prefixes[at.partition], q), at, size); err != nil {
			return nil, "", err
		}
		items = append(items, found...)
		if at.cursor == 0 {
			if at.operand++; at.operand == operands {
				at = position{partition: at.partition + 1}
			}
		}
		if next = at.String(); at.partition == uint(len(x.prefixes)) {
			next = ""
		}
		if next == "" || len(items) >= size {
			break
		}
	}
	slices.Sort(items)
	return slices.Compact(items), next, nil
}

// portableScan is SQUERY's SCAN for other servers. It scans the first set of all or, if there is
// none, one set of any, less what the sets before that one hold.
// ARGV: the sizes of all and any, which set to scan, the cursor and the count.
var portableScan = redis.NewScript(queryPrelude + `
local scanned = tonumber(ARGV[3])
local page, found = redis.call('SSCAN', KEYS[scanned], ARGV[4], 'COUNT', ARGV[5]), {}
for _, member in ipairs(page[2]) do
  local wanted = all > 0 or not inSome(member, 1, scanned - 1)
  for i = 2, all do
    wanted = wanted and inSome(member, i, i)
  end
  if wanted and passes(member) then found[#found + 1] = member end
end
return { page[1], found }`)

// scanQuery looks at about count more members, and returns those that q picks and the next cursor.
func (s *Store) scanQuery(ctx context.Context, q setQuery, at position, count int) ([]string, uint64, error) {
	keys := q.keys()
	reply, err := s.patient(ctx, func() *redis.Cmd {
		if !s.native {
			return portableScan.Run(ctx, s.client, keys, len(q.all), len(q.any), at.operand+1, at.cursor, count)
		}
		return send(ctx, s.client, 2, append(q.command(), "scan", at.cursor, "count", count)...)
	}).Slice()
	if err != nil {
		return nil, 0, err
	}
	if len(reply) != 2 {
		return nil, 0, fmt.Errorf("patterns: %.200q is not a page", fmt.Sprint(reply))
	}
	members, err := redis.NewCmdResult(reply[1], nil).StringSlice()
	if err != nil {
		return nil, 0, err
	}
	cursor, err := strconv.ParseUint(fmt.Sprint(reply[0]), 10, 64)
	return members, cursor, err
}
