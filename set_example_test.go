package sheaf_test

import (
	"fmt"
	"log"
	"slices"
	"time"

	"github.com/sheafdb/sheaf"
)

func ExampleSet() {
	db, err := sheaf.Open("")
	if err != nil {
		log.Fatal(err)
	}
	defer db.Close()

	viewers := db.Set("viewers")
	fmt.Println(viewers.Add("user:7", "user:9", "user:7"))
	fmt.Println(viewers.Contains("user:9"))

	members, err := viewers.All()
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(slices.Sorted(members))
	// Output:
	// 2 <nil>
	// true <nil>
	// [user:7 user:9]
}

func ExampleDB_Query() {
	db, err := sheaf.Open("")
	if err != nil {
		log.Fatal(err)
	}
	defer db.Close()
	for tag, posts := range map[string][]string{
		"tag:go":    {"post:1", "post:2", "post:3"},
		"tag:cache": {"post:2", "post:3", "post:4"},
		"tag:draft": {"post:3"},
	} {
		if _, err := db.Set(tag).Add(posts...); err != nil {
			log.Fatal(err)
		}
	}

	fmt.Println(db.Query("($1 & $2) - $3", "tag:go", "tag:cache", "tag:draft").Some(20))
	fmt.Println(db.Set("tag:go").Union("tag:cache").Len())
	// Output:
	// [post:2] <nil>
	// 4 <nil>
}

// An event is handled only if it has not been seen in the last hour.
func ExampleSet_AddWith() {
	db, err := sheaf.Open("")
	if err != nil {
		log.Fatal(err)
	}
	defer db.Close()

	for _, event := range []string{"a", "b", "a"} {
		fresh, err := db.Set("seen").AddWith(sheaf.AddOptions{ExpireAt: time.Now().Add(time.Hour), IfNonePresent: true}, event)
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(event, fresh)
	}
	// Output:
	// a true
	// b true
	// a false
}
