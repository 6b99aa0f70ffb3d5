package command_test

import (
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/sheafdb/sheaf/internal/testkit/peertest"
	"github.com/sheafdb/sheaf/internal/testkit/storetest"
)

func TestSubscriberModeInRESP2(t *testing.T) {
	s := storetest.New(t)
	listener, speaker := s.Client(), s.Client()
	listener.Expect("UNSUBSCRIBE", `["unsubscribe" nil :0]`)
	listener.Expect("SUBSCRIBE news", `["subscribe" "news" :1]`)
	listener.Expect("PSUBSCRIBE n*", `["psubscribe" "n*" :2]`)
	listener.Expect("SSUBSCRIBE news", `["ssubscribe" "news" :1]`)
	listener.Expect("GET k", "-ERR Can't execute 'get'...")
	speaker.Expect("PUBLISH news one", ":2")
	speaker.Expect("SPUBLISH news two", ":1")
	listener.Want(`["message" "news" "one"]`)
	listener.Want(`["pmessage" "n*" "news" "one"]`)
	listener.Want(`["smessage" "news" "two"]`)
	s.Play(`
		PUBSUB CHANNELS n?ws => ["news"]
		PUBSUB SHARDCHANNELS x* => []
		PUBSUB NUMSUB news other => ["news" :1 "other" :0]
		PUBSUB NUMPAT => :1
	`)
	if list := speaker.Do("CLIENT", "LIST", "TYPE", "PUBSUB").Text; !strings.Contains(list, " sub=1 psub=1 ssub=1 ") {
		t.Errorf("CLIENT LIST: %s", list)
	}
	listener.Expect("RESET", "+RESET")
	listener.Expect("PUBLISH news three", ":0")
}

func TestARESP3SubscriberGoesOnWorking(t *testing.T) {
	s := storetest.New(t)
	listener, speaker := s.Client(), s.Client()
	listener.Write([]byte("HELLO 3\r\nSUBSCRIBE news\r\nPUBLISH news own\r\nXREAD BLOCK 0 STREAMS s $\r\n"))
	listener.Receive()
	listener.Want(`>["subscribe" "news" :1]`)
	listener.Want(":1")
	listener.Want(`>["message" "news" "own"]`)
	s.AwaitBlocked(1)
	older := s.Client()
	older.Do("SUBSCRIBE", "news")
	speaker.Expect("PUBLISH news meanwhile", ":2")
	older.Want(`["message" "news" "meanwhile"]`)
	older.Conn.Close()
	listener.Want(`>["message" "news" "meanwhile"]`)
	listener.Conn.Close()
	peertest.Eventually(t, "the subscription to end", func() bool { return speaker.Do("PUBLISH", "news", "").Text == "0" })
}

func TestMessagesComeOnlyBetweenTheConfirmations(t *testing.T) {
	s := storetest.New(t)
	listener, speaker, done := s.Client(), s.Client(), make(chan struct{})
	var speaking sync.WaitGroup
	defer speaking.Wait()
	defer close(done)
	speaking.Go(func() {
		for {
			select {
			case <-done:
				return
			default:
				speaker.Do("PUBLISH", "news", "hello")
			}
		}
	})
	for round := range 500 {
		listener.Expect("SUBSCRIBE news", `["subscribe" "news" :1]`)
		if round%10 == 0 {
			listener.Want(`["message" "news" "hello"]`) // so the speaker is at work
		}
		for reply := listener.Do("UNSUBSCRIBE"); reply.Items[0].Text == "message"; {
			reply = listener.Receive()
		}
		listener.Expect("PING", "+PONG")
	}
}

func TestASubscriberThatDoesNotReadIsDropped(t *testing.T) {
	s := storetest.New(t, "client-output-buffer-limit", "pubsub 1mb 0 0")
	address := s.Listen()
	deaf, reader, speaker := peertest.Dial(t, address), peertest.Dial(t, address), peertest.Dial(t, address)
	deaf.Do("SUBSCRIBE", "news")
	reader.Do("SUBSCRIBE", "news")
	payload := strings.Repeat("x", 30_000)
	for sent, listeners := 0, "2"; listeners != "1"; sent++ {
		if listeners = speaker.Do("PUBLISH", "news", payload).Text; reader.Receive().Items[2].Text != payload || sent > 3000 {
			t.Fatalf("after %d messages, the reader has lost one or the other is still there", sent)
		}
	}
	if drops := s.Engine.Stats.OutputLimitDrops.Load(); drops != 1 {
		t.Errorf("%d clients were dropped", drops)
	}
}

func TestKeyspaceNotifications(t *testing.T) {
	s := storetest.New(t)
	listener := s.Client()
	listener.Do("PSUBSCRIBE", "*")
	s.Play(`
		SET unheard 1 => +OK
		CONFIG SET notify-keyspace-events Q => -ERR CONFIG SET failed...
		CONFIG SET notify-keyspace-events mKxtE => +OK
		CONFIG GET notify-keyspace-events => ["notify-keyspace-events" "xtKEm"]
		SELECT 3 => +OK
		SET brief 1 PX 10 => +OK
		XADD s 1 a b => "1-0"
		CONFIG SET notify-keyspace-events Exm => +OK
		GET missing => nil
	`)
	s.Clock.Advance(time.Second)
	listener.Want(`["pmessage" "*" "__keyspace@3__:s" "xadd"]`)
	listener.Want(`["pmessage" "*" "__keyevent@3__:xadd" "s"]`)
	listener.Want(`["pmessage" "*" "__keyevent@3__:keymiss" "missing"]`)
	listener.Want(`["pmessage" "*" "__keyevent@3__:expired" "brief"]`)
}

func TestLoweringMaxmemoryEvictsAndNotifies(t *testing.T) {
	s := storetest.New(t, "notify-keyspace-events", "Ee", "maxmemory-policy", "allkeys-lru")
	listener := s.Client()
	listener.Do("SUBSCRIBE", "__keyevent@0__:evicted")
	s.Play(`
		SET k v => +OK
		CONFIG SET maxmemory 1 => +OK
	`)
	listener.Want(`["message" "__keyevent@0__:evicted" "k"]`)
}
