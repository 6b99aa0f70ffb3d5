//go:build linux

package main

import "strconv"

// Hashes and sorted sets, each as many small keys and as one big one.
func neighboursRows() []workload {
	return []workload{
		{"hash/hset-small", "HSET in one of 100,000 hashes of 10 fields", "cpu ns/op", 1, nil, profiles.serve(setProfile, isZero)},
		{"hash/hget-small", "HGET from the same", "cpu ns/op", 1, nil, profiles.serve(getProfile, positive)},
		{"hash/hset-big", "HSET in a hash of a million fields", "cpu ns/op", 1, nil, sessions.serve(setSession, isZero)},
		{"hash/hget-big", "HGET from the same", "cpu ns/op", 1, nil, sessions.serve(getSession, positive)},
		{"zset/zadd-small", "ZADD INCR in one of 20,000 sorted sets of 50", "cpu ns/op", 1, nil, leagues.serve(scoreInLeague, positive)},
		{"zset/zrange-small", "ZRANGE of 10 with scores from the same", "cpu ns/op", 1, nil, leagues.serve(readLeague, positive)},
		{"zset/zadd-new", "ZADD of a million ids, one by one", "cpu ns/op", 1, nil, board.build},
		{"zset/zadd-big", "ZADD INCR in a sorted set of a million ids", "cpu ns/op", 1, nil, board.serve(scoreOnBoard, positive)},
		{"zset/zrange-big", "ZRANGE of 10 with scores anywhere in the same", "cpu ns/op", 1, nil, board.serve(readBoard, positive)},
		{"zset/zpopmin", "ZPOPMIN until the same is empty", "cpu ns/op", 1, nil, board.drain},
		{"zset/zadd-jobs", "ZADD of 500,000 scheduled jobs", "cpu ns/op", 1, nil, schedule.build},
		{"zset/zpopmin-jobs", "ZPOPMIN until they are gone", "cpu ns/op", 1, nil, schedule.drain},

		{"mem/hash-small", "500,000 hashes of 10 fields", "MiB", 1, nil, profiles.memory(5)},
		{"mem/hash-big", "a hash of 2 million fields", "MiB", 1, nil, sessions.memory(2)},
		{"mem/zset-small", "100,000 sorted sets of 50", "MiB", 1, nil, leagues.memory(5)},
		{"mem/zset-big", "a sorted set of 2 million ids", "MiB", 1, nil, board.memory(2)},
		{"mem/zset-jobs", "a sorted set of a million scheduled jobs", "MiB", 1, nil, schedule.memory(2)},
	}
}

// A collection is size things, each added by one command.
type collection struct {
	size int
	add  func(i int) []string
}

// serve returns the cost of commands on things picked at random.
func (c collection) serve(command func(thing, i int) []string, valid func(int) bool) func(*server) float64 {
	return func(s *server) float64 {
		size := scaled(c.size)
		s.connect().pipeline(size, c.add)
		return load{16, 64, 400_000, func(i int) []string { return command(data.pick(i, size), i) }, valid}.cpu(s)
	}
}

func (c collection) build(s *server) float64 { return cpuEach(s, scaled(c.size), c.add) }

func (c collection) drain(s *server) float64 {
	c.build(s)
	cost := cpuEach(s, scaled(c.size), func(int) []string { return []string{"ZPOPMIN", "ranked"} })
	s.connect().expect(0, "DBSIZE")
	return cost
}

func (c collection) memory(times int) func(*server) float64 {
	return func(s *server) float64 {
		s.connect().pipeline(scaled(times*c.size), c.add)
		return s.residentMiB()
	}
}

// cpuEach is the server's CPU time for each of n commands that are sent once.
func cpuEach(s *server, n int, command func(i int) []string) float64 {
	before := s.cpu()
	s.connect().pipeline(n, command)
	return float64(s.cpu()-before) / float64(n)
}

func isZero(reply int) bool { return reply == 0 }

var profileFields = []string{"name", "email", "plan", "country", "avatar", "created_at", "seen_at", "posts", "followers", "following"}

// profileValue is text for the first five fields and a number for the rest.
func profileValue(field, i int) string {
	if field < 5 {
		return data.token(i)[:6+data.pick(i, 16)]
	}
	return data.number(i)[:3+data.pick(i, 6)]
}

var profiles = collection{100_000, func(user int) []string {
	args := []string{"HSET", data.id(user)}
	for field, name := range profileFields {
		args = append(args, name, profileValue(field, user*10+field))
	}
	return args
}}

func setProfile(user, i int) []string {
	return []string{"HSET", data.id(user), profileFields[i%10], profileValue(i%10, i)}
}

func getProfile(user, i int) []string { return []string{"HGET", data.id(user), profileFields[i%10]} }

var sessions = collection{1_000_000, func(session int) []string { return setSession(session, session) }}

func setSession(session, i int) []string {
	return []string{"HSET", "sessions", data.token(session), data.id(i)}
}

func getSession(session, _ int) []string { return []string{"HGET", "sessions", data.token(session)} }

const leagueSize = 50

func leagueKey(league int) string { return "league:" + strconv.Itoa(league) }

func points(i int) string { return strconv.Itoa(1 + data.pick(i+1, 1_000_000)) }

var leagues = collection{20_000, func(league int) []string {
	args := []string{"ZADD", leagueKey(league)}
	for i := league * leagueSize; i < (league+1)*leagueSize; i++ {
		args = append(args, points(i), data.id(i))
	}
	return args
}}

func scoreInLeague(league, i int) []string {
	return []string{"ZADD", leagueKey(league), "INCR", points(i), data.id(league*leagueSize + i%leagueSize)}
}

func readLeague(league, _ int) []string {
	return []string{"ZRANGE", leagueKey(league), "0", "9", "REV", "WITHSCORES"}
}

var board = collection{1_000_000, func(player int) []string {
	return []string{"ZADD", "ranked", points(player), data.id(player)}
}}

func scoreOnBoard(player, i int) []string {
	return []string{"ZADD", "ranked", "INCR", points(i), data.id(player)}
}

func readBoard(rank, _ int) []string {
	return []string{"ZRANGE", "ranked", strconv.Itoa(rank), strconv.Itoa(rank + 9), "WITHSCORES"}
}

// schedule holds jobs by the second, with a fraction, at which they are to run.
var schedule = collection{500_000, func(job int) []string {
	return []string{"ZADD", "ranked", strconv.Itoa(1_800_000_000+job/100+data.pick(job, 600)) + "." + data.number(job)[:6], data.job(job)}
}}
