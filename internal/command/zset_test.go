package command_test

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/sheafdb/sheaf/internal/testkit/storetest"
)

func TestSortedSetRanges(t *testing.T) {
	for _, padding := range []int{0, 500} { // packed, and a tree
		s := storetest.New(t)
		if c := s.Client(); padding > 0 {
			addNumbered(c, "ZADD", "z", padding)
			c.Expect("ZADD z -1 a", ":1")
			c.Expect("ZREMRANGEBYSCORE z 0 inf", ":500")
		}
		s.Play(`
			ZADD z CH -inf a 0.1 b 2 c 2 d 1e21 e => :5
			ZRANGE z -9223372036854775808 9223372036854775807 WITHSCORES => ["a" "-inf" "b" "0.1" "c" "2" "d" "2" "e" "1e+21"]
			ZRANGE z (1e21 (-inf BYSCORE REV LIMIT 1 9223372036854775807 => ["c" "b"]
			ZRANGEBYSCORE z -inf 1e999 LIMIT -1 1 => []
			ZRANGE z (a [c BYLEX => ["b" "c"]
			ZCOUNT z 2 2 => :2
			ZREVRANK z b WITHSCORE => [:3 "0.1"]
			ZINCRBY z inf a => -ERR resulting score is not a number (NaN)
			ZADD z GT INCR -1 c => nil
			ZRANGESTORE part z 1 2 REV => :2
			ZPOPMAX part 9223372036854775807 => ["d" "2" "c" "2"]
			ZREMRANGEBYRANK z 1 -2 => :3
			ZMPOP 2 part z MIN COUNT 5 => ["z" [["a" "-inf"] ["e" "1e+21"]]]
			DBSIZE => :0
		`)
	}
}

func TestSortedSetAlgebraTakesSets(t *testing.T) {
	storetest.New(t).Play(`
		ZADD z 1 a inf b 3 7 => :3
		SADD s b 7 8 => :3
		ZUNION 2 z s WEIGHTS 0 2 WITHSCORES => ["a" "0" "7" "2" "8" "2" "b" "2"]
		ZINTERCARD 2 z s LIMIT 1 => :1
		ZDIFF 2 s z WITHSCORES => ["8" "1"]
		ZINTERSTORE z 2 z s AGGREGATE MAX => :2
		ZSCAN z 0 => ["0" ["7" "3" "b" "inf"]]
		ZINTERSTORE z 2 z missing => :0
		EXISTS z => :0
	`)
}

func TestBlockedSortedSetPopsAreServedInTurn(t *testing.T) {
	s := storetest.New(t)
	first, second := s.Client(), s.Client()
	first.Send("BZPOPMAX", "other", "due", "0")
	s.AwaitBlocked(1)
	second.Send("BZMPOP", "0", "1", "due", "MIN", "COUNT", "2")
	s.AwaitBlocked(2)
	s.Play(`
		ZADD due 1 a 2 b 3 c 4 d => :4
		ZRANGE due 0 -1 => ["c"]
	`)
	first.Want(`["due" "d" "4"]`)
	second.Want(`["due" [["a" "1"] ["b" "2"]]]`)
}

func TestLongPopsReplyWithWhatTheyTook(t *testing.T) {
	const size = 5000
	c := storetest.New(t).Client()
	for _, count := range []int{size / 3, size - 10, size} { // written at once, and twice from a view
		addNumbered(c, "ZADD", "z", size)
		for _, line := range []string{"MULTI", fmt.Sprint("ZPOPMAX z ", count), "ZCARD z", "ZADD z 0 4999", "ZRANK z 4999"} {
			c.Do(strings.Fields(line)...)
		}
		replies := c.Do("EXEC").Items
		if got, want := fmt.Sprint(len(replies[0].Items), replies[1:]), fmt.Sprintf("%d [:%d :1 :%d]", 2*count, size-count, min(size-count, 1)); got != want {
			t.Fatalf("popping %d: got %s, want %s", count, got, want)
		}
		for i, item := range replies[0].Items {
			if item.Text != strconv.Itoa(size-1-i/2) {
				t.Fatalf("popping %d: item %d is %v", count, i, item)
			}
		}
	}
}
