package patterns

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/redis/go-redis/v9"
)

// maxOperands is the most sets that one query may name, on any server: it is SQUERY's limit.
const maxOperands = 1024

// A setQuery picks the members that are in every set of all, in some set of any (if it names
// one) and in no set of none. Its keys share a slot, and all or any has at least one.
type setQuery struct{ all, any, none []string }

func (q setQuery) keys() []string { return slices.Concat(q.all, q.any, q.none) }

// queryPrelude begins the scripts that stand in for SQUERY. They write nothing, so they work on a
// server that is full. KEYS: all, any and none. ARGV: the sizes of all and any, and then their own.
const queryPrelude = `
local all, any = tonumber(ARGV[1]), tonumber(ARGV[2])
local function inSome(member, first, last)
  for i = first, last do
    if redis.call('SISMEMBER', KEYS[i], member) == 1 then return true end
  end
  return false
end
-- passes judges a member of every set of all or, if there is none, of some set of any.
local function passes(member)
  return (all == 0 or any == 0 or inSome(member, all + 1, all + any)) and not inSome(member, all + any + 1, #KEYS)
end`

// portableQuery's own arguments are the limit or 0, and "card" to count.
const portableQuery = queryPrelude + `
local candidates = all > 0 and redis.call('SINTER', unpack(KEYS, 1, all)) or redis.call('SUNION', unpack(KEYS, 1, any))
local found, limit = {}, tonumber(ARGV[3])
for _, member in ipairs(candidates) do
  if passes(member) then
    found[#found + 1] = member
    if #found == limit then break end
  end
end
return ARGV[4] == 'card' and #found or found`

// query queues q for its members, or for their number if count is set: at most limit, unless 0.
func (s *Store) query(ctx context.Context, pipe redis.Pipeliner, q setQuery, limit int, count bool) *redis.Cmd {
	if !s.native {
		want := "members"
		if count {
			want = "card"
		}
		return pipe.Eval(ctx, portableQuery, q.keys(), len(q.all), len(q.any), limit, want)
	}
	args := q.command()
	if count {
		args = append(args, "card")
	}
	return send(ctx, pipe, 2, append(args, "limit", limit)...)
}

// command is the SQUERY for q, less its options.
func (q setQuery) command() []any {
	keys := q.keys()
	return slices.Concat([]any{"squery", len(keys)}, anys(keys), []any{q.expression()})
}

// expression spells q for SQUERY, such as "($1&$2&($3|$4))-$5".
func (q setQuery) expression() string {
	operands := make([]string, len(q.all)+len(q.any)+len(q.none))
	for i := range operands {
		operands[i] = "$" + strconv.Itoa(i+1)
	}
	wanted, rest := slices.Clone(operands[:len(q.all)]), operands[len(q.all):]
	if len(q.any) > 0 {
		wanted = append(wanted, "("+strings.Join(rest[:len(q.any)], "|")+")")
	}
	return strings.Join(append([]string{"(" + strings.Join(wanted, "&") + ")"}, rest[len(q.any):]...), "-")
}

// inSome reports whether one of the sets, which may be on any servers, holds member.
func (s *Store) inSome(ctx context.Context, keys []string, member string) (bool, error) {
	cmds := make([]*redis.BoolCmd, len(keys))
	err := s.pipeline(ctx, func(pipe redis.Pipeliner) {
		for i, key := range keys {
			cmds[i] = pipe.SIsMember(ctx, key, member)
		}
	})
	return err == nil && slices.ContainsFunc(cmds, (*redis.BoolCmd).Val), err
}
