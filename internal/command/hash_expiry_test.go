package command_test

import (
	"testing"
	"time"

	"github.com/sheafdb/sheaf/internal/testkit/storetest"
)

func TestFieldsExpire(t *testing.T) {
	storetest.New(t).Play(`
		HSET h a 1 b 2 c 3 d 4 => :4
		HEXPIRE h 10 FIELDS 4 a b c x => [:1 :1 :1 :-2]
		OBJECT ENCODING h => "listpackex"
		sleep 8500ms
		HTTL h FIELDS 3 a d x => [:2 :-1 :-2]
		HINCRBY h a 1 => :2
		HSET h b new => :0
		HGETEX h PX 2000 FIELDS 1 c => ["3"]
		HPTTL h FIELDS 3 a b c => [:1500 :-1 :2000]
		COPY h copy => :1
		sleep 1500ms
		HGETALL h => ["b" "new" "c" "3" "d" "4"]
		HSETEX h FXX EX 1 FIELDS 2 b 5 a 5 => :0
		HSETEX h FXX EX 1 FIELDS 2 b 5 d 5 => :1
		sleep 1s
		EXISTS h => :0
		HKEYS copy => ["b" "d"]
	`)
}

func TestFieldsExpireUnread(t *testing.T) {
	s := storetest.New(t, "notify-keyspace-events", "Kgh")
	writer, listener := s.Client(), s.Client()
	writer.Expect("HSETEX h PX 100 FIELDS 1 a 1", ":1")
	listener.Do("SUBSCRIBE", "__keyspace@0__:h")
	s.Clock.Advance(100 * time.Millisecond)
	listener.Want(`["message" "__keyspace@0__:h" "hexpired"]`)
	listener.Want(`["message" "__keyspace@0__:h" "del"]`)
}

func TestBadFieldCounts(t *testing.T) {
	storetest.New(t).Play(`
		HGETEX h EX 9 FIELDS => -ERR wrong number of arguments for 'hgetex' command
		HGETEX h EX 9 FIELDS x => -ERR invalid number of fields
		HGETEX h EX 9 FIELDS 1 => -ERR wrong number of arguments
		HSETEX h EX 9 FIELDS 2 a 1 b => -ERR wrong number of arguments
		HSETEX h FIELDS 4611686018427387904 a 1 => -ERR invalid number of fields
		EXISTS h => :0
	`)
}
