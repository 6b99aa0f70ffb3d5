// Package patterns has what people build from lists and sets, ready to use: a [Timeline], a
// [Recent] log, a job [Queue], [Tags], [Viewers], [Roles], a follow [Graph] and a [Raffle].
//
// They run over a go-redis client, so one program works on an embedded Sheaf; a Sheaf server, group
// or cluster; independent servers (see [FixedSlots]); or Valkey or Redis 7 and later, alone or as a cluster.
//
//	store, err := patterns.New(ctx, client)
//	tags := patterns.NewTags(store, "articles", patterns.TagsOptions{})
//	err = tags.Add(ctx, "post:1", "go", "cache")
//
// A pattern's value is only a name and its options: making one costs nothing, and it is safe for
// concurrent use. Two with the same kind and name are the same data. An option that is zero or
// negative takes its default. Names and ids may hold any bytes.
//
// Keys that must change together share a hash slot, and the rest spread; docs/patterns.md has
// the layout. A write that returns an error may still have happened. Every write here is safe to
// repeat, except that [Recent.Add] and the total of [Viewers.Record] then count twice,
// [Queue.Revive] and [Queue.Discard] take further jobs, and [Queue.Push] needs the job's [ID].
// The retries of go-redis itself never repeat anything that is not safe to.
package patterns
