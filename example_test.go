package sheaf_test

import (
	"context"
	"fmt"
	"log"
	"net"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/sheafdb/sheaf"
)

func Example() {
	db, err := sheaf.Open("") // or a directory, to keep the data
	if err != nil {
		log.Fatal(err)
	}
	defer db.Close()

	fmt.Println(db.List("jobs").PushBack([]byte("resize"), []byte("email")))
	fmt.Println(db.Set("tag:go").Add("post:1", "post:2", "post:1"))
	// Output:
	// 2 <nil>
	// 2 <nil>
}

// A test can have a private Redis, with no process and no port.
func ExampleDB_Dial() {
	db, err := sheaf.Open("")
	if err != nil {
		log.Fatal(err)
	}
	defer db.Close()

	client := redis.NewClient(&redis.Options{Dialer: db.Dial})
	defer client.Close()
	fmt.Println(client.Incr(context.Background(), "visits").Result())
	// Output: 1 <nil>
}

func ExampleDB_Serve() {
	db, err := sheaf.Open("", sheaf.WithSetting("requirepass", "open sesame"))
	if err != nil {
		log.Fatal(err)
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		log.Fatal(err)
	}
	stopped := make(chan error)
	go func() { stopped <- db.Serve(listener) }()

	client := redis.NewClient(&redis.Options{Addr: listener.Addr().String(), Password: "open sesame"})
	defer client.Close()
	fmt.Println(client.Ping(context.Background()).Result())
	db.Close()
	fmt.Println(<-stopped)
	// Output:
	// PONG <nil>
	// the store is closed
}

// A job is queued only the first time that it is seen.
func ExampleDB_Atomically() {
	db, err := sheaf.Open("")
	if err != nil {
		log.Fatal(err)
	}
	defer db.Close()

	for _, url := range []string{"/a", "/b", "/a"} {
		err := db.Atomically([]string{"seen", "crawl"}, func(tx *sheaf.Tx) error {
			added, err := tx.Set("seen").Add(url)
			if added == 1 {
				_, err = tx.List("crawl").PushBack([]byte(url))
			}
			return err
		})
		if err != nil {
			log.Fatal(err)
		}
	}
	fmt.Println(db.List("crawl").Len())
	// Output: 2 <nil>
}

func ExampleDB_Do() {
	db, err := sheaf.Open("")
	if err != nil {
		log.Fatal(err)
	}
	defer db.Close()

	ctx := context.Background()
	fmt.Println(db.Do(ctx, "HSET", "user:1", "name", "Ada"))
	fmt.Println(db.Do(ctx, "HGETALL", "user:1"))
	// Output:
	// 1 <nil>
	// map[name:Ada] <nil>
}

func ExampleTx_Do() {
	db, _ := sheaf.Open("")
	defer db.Close()
	_, _ = db.List("jobs").PushBack([]byte("job:1"))
	leases, _ := db.List("jobs").Lease(sheaf.LeaseOptions{Duration: time.Minute})
	job := string(leases[0].Element)

	// The status changes only if this worker still holds the lease.
	_ = db.Atomically([]string{"jobs", job}, func(tx *sheaf.Tx) error {
		settled, err := tx.List("jobs").Ack(leases[0].Receipt)
		if err == nil && settled[0] {
			_, err = tx.Do("HSET", job, "status", "done")
		}
		return err
	})
	fmt.Println(db.Do(context.Background(), "HGET", job, "status"))
	// Output: done <nil>
}
