package sheaf

import (
	"fmt"
	"iter"
	"time"

	"github.com/sheafdb/sheaf/internal/container/set"
	"github.com/sheafdb/sheaf/internal/container/set/query"
	"github.com/sheafdb/sheaf/internal/keyspace"
	"github.com/sheafdb/sheaf/internal/ops"
)

// A Query is a set that is computed from the sets at some keys. It can be kept: each
// call answers for the keys as they are at one instant, and builds no more than its
// answer needs. Contains and Scan keep the keys locked while they probe them, and a long Store
// holds up those who write to them; the other calls work on a snapshot. Calls fail with
// ErrWrongType if one of the keys holds something other than a set.
type Query struct {
	scope
	formula ops.SetFormula
	err     error
}

// Query returns the value of an expression, as SQUERY takes it, over keys:
//
//	db.Query("($1 & $2) - $3", "tag:go", "tag:cache", "tag:draft")
//
// $1, $2 and so on name the keys; & is both, | is either and - is except. Mixing
// operators needs parentheses. If the expression is wrong, every method of the Query
// fails with ErrInvalidQuery.
func (db *DB) Query(expression string, keys ...string) Query {
	return scope{db: db}.query(expression, keys)
}

// Query is DB.Query within the transaction.
func (tx *Tx) Query(expression string, keys ...string) Query {
	return scope{tx.db, tx}.query(expression, keys)
}

func (s scope) query(expression string, keys []string) Query {
	e, err := query.Parse([]byte(expression), len(keys))
	if err != nil {
		return Query{err: fmt.Errorf("%w: %w", ErrInvalidQuery, err)}
	}
	return Query{scope: s, formula: ops.SetQuery(e, byteKeys(keys))}
}

// Intersection returns the members of this set that the sets at all the other keys
// have too. Like SINTER, SINTERCARD and SINTERSTORE.
func (s Set) Intersection(others ...string) Query { return s.chain(query.Both, others) }

// Union returns the members of this set and of those at the other keys. Like SUNION,
// SUNIONCARD and SUNIONSTORE.
func (s Set) Union(others ...string) Query { return s.chain(query.Either, others) }

// Difference returns the members of this set that no set at the other keys has. Like
// SDIFF, SDIFFCARD and SDIFFSTORE.
func (s Set) Difference(others ...string) Query { return s.chain(query.Except, others) }

func (s Set) chain(operator query.Operator, others []string) Query {
	keys := append([][]byte{s.key}, byteKeys(others)...)
	return Query{scope: s.scope, formula: ops.SetChain(operator, keys)}
}

// read calls look with the query's sets locked.
func (q Query) read(look func(sets []set.Set)) error {
	if q.err != nil {
		return q.err
	}
	return q.run(reading(q.formula.Keys...), func(tx *keyspace.Tx) error {
		sets, err := ops.SetReadAll(tx, q.formula.Keys)
		if err == nil {
			look(sets)
		}
		return err
	})
}

// plan returns a plan over views of the sets. After an error its result is empty.
func (q Query) plan() (*query.Plan, error) {
	var views []set.Set
	err := q.read(func(sets []set.Set) {
		ops.SetViews(q.formula.Keys, sets, set.Set.Plain)
		views = sets
	})
	e := q.formula.Expr
	if err != nil {
		e, views = query.Chain(query.Both, 1), []set.Set{set.New()}
	}
	return new(e.Plan(views)), err
}

// All returns the members, in no particular order. The iterator holds no lock.
func (q Query) All() (iter.Seq[string], error) {
	plan, err := q.plan()
	return memberStrings(plan.All().All), err
}

// Some returns count of the members, whichever are quickest to find, or all if there
// are fewer.
func (q Query) Some(count int64) (members []string, err error) {
	if err := mustNotBeNegative("count", count); err != nil {
		return nil, err
	}
	plan, err := q.plan()
	for member := range plan.Some(count).All {
		if int64(len(members)) >= count {
			break
		}
		members = append(members, string(member))
	}
	return members, err
}

// Scan is Set.Scan over the query's members. It looks at about count candidates, so a
// page before the last may be short or empty. Like SQUERY with SCAN.
func (q Query) Scan(cursor uint64, count int64) (page []string, next uint64, err error) {
	if err := mustBePositive("count", count); err != nil {
		return nil, 0, err
	}
	err = q.read(func(sets []set.Set) {
		next = q.formula.Expr.Scan(sets, cursor, count, func(member []byte) { page = append(page, string(member)) })
	})
	return page, next, err
}

// Sample returns count distinct members, drawn uniformly and in random order, or all
// if there are fewer.
func (q Query) Sample(count int64) ([]string, error) {
	if err := mustNotBeNegative("count", count); err != nil {
		return nil, err
	}
	plan, err := q.plan()
	return sampleMembers(plan.Pool(count, ops.Chance), count), err
}

// Len returns the number of members.
func (q Query) Len() (int64, error) { return q.LenUpTo(query.NoLimit) }

// LenUpTo returns the number of members or limit, whichever is less, and may stop early.
func (q Query) LenUpTo(limit int64) (int64, error) {
	if err := mustNotBeNegative("limit", limit); err != nil {
		return 0, err
	}
	plan, err := q.plan()
	return plan.Count(limit), err
}

// Contains reports whether member is among the members. It only probes the sets.
func (q Query) Contains(member string) (found bool, err error) {
	err = q.read(func(sets []set.Set) {
		plan := q.formula.Expr.Plan(sets)
		found = plan.Has([]byte(member))
	})
	return found, err
}

// Store puts the members at a key, in place of whatever it held, and returns their
// number. If there are none it deletes the key. Members of an Intersection keep their
// soonest expiry, those of a Union their latest and those of a Difference their own;
// those of an expression keep none.
func (q Query) Store(destination string) (int64, error) { return q.store(destination, 0) }

// StoreFor is Store, and has the key deleted after ttl, which must be positive.
func (q Query) StoreFor(destination string, ttl time.Duration) (int64, error) {
	if err := mustBePositive("ttl", int64(ttl)); err != nil {
		return 0, err
	}
	return q.store(destination, ttl)
}

func (q Query) store(destination string, ttl time.Duration) (count int64, err error) {
	if q.err != nil {
		return 0, q.err
	}
	c := growing(append([][]byte{[]byte(destination)}, q.formula.Keys...)...)
	err = q.run(c, func(tx *keyspace.Tx) (err error) {
		var deadline int64
		if ttl > 0 {
			deadline = tx.Now() + wholeMilliseconds(ttl)
		}
		count, err = ops.SetStore(tx, c.keys[0], q.formula, deadline, q.relock(c))
		return err
	})
	return count, err
}
