package sheaf_test

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/sheafdb/sheaf"
)

func ExampleList() {
	db, err := sheaf.Open("")
	if err != nil {
		log.Fatal(err)
	}
	defer db.Close()

	// A timeline that keeps the latest three posts.
	timeline := db.List("timeline:ada")
	for post := range 5 {
		if _, err := timeline.PushEvicting(sheaf.Front, 3, fmt.Appendf(nil, "post:%d", post)); err != nil {
			log.Fatal(err)
		}
	}
	posts, err := timeline.All()
	if err != nil {
		log.Fatal(err)
	}
	for post := range posts {
		fmt.Printf("%s\n", post)
	}
	// Output:
	// post:4
	// post:3
	// post:2
}

func ExampleLists_PopWait() {
	db, err := sheaf.Open("")
	if err != nil {
		log.Fatal(err)
	}
	defer db.Close()

	go func() {
		if _, err := db.List("routine").PushBack([]byte("sweep")); err != nil {
			log.Fatal(err)
		}
	}()
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	key, jobs, err := db.Lists("urgent", "routine").PopWait(ctx, sheaf.Front, 10)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%s: %s\n", key, jobs)
	// Output: routine: [sweep]
}

func ExampleList_Lease() {
	db, err := sheaf.Open("")
	if err != nil {
		log.Fatal(err)
	}
	defer db.Close()

	jobs := db.List("jobs")
	if _, err := jobs.PushBack([]byte("resize 42")); err != nil {
		log.Fatal(err)
	}
	// This job fails twice, and is then set aside.
	for range 2 {
		leases, err := jobs.Lease(sheaf.LeaseOptions{Duration: time.Minute, MaxTries: 2, DeadKey: "jobs:dead"})
		if err != nil {
			log.Fatal(err)
		}
		fmt.Printf("try %d of %s\n", leases[0].Try, leases[0].Element)
		if _, err := jobs.Nack(0, leases[0].Receipt); err != nil {
			log.Fatal(err)
		}
	}
	dead, err := db.List("jobs:dead").PopFront()
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("gave up on %s\n", dead)
	// Output:
	// try 1 of resize 42
	// try 2 of resize 42
	// gave up on resize 42
}
