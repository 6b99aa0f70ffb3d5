// Release checks that what the last release offered is still there: the exported API of
// its packages, and the names of commands, settings, INFO's fields and metrics.
//
//	go run . CHECKOUT           compare a checkout with the files in listing/
//	go run . -write CHECKOUT    make those files from a checkout of a release
package main

import (
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// An offer is one thing that a release promises to keep.
type offer interface {
	// file names its listing.
	file() string
	// list returns its listing.
	list() string
	// breaks says what it no longer keeps of an older listing.
	breaks(listing string) ([]string, error)
}

func main() {
	log.SetFlags(0)
	write := flag.Bool("write", false, "replace the listings")
	if flag.Parse(); flag.NArg() != 1 {
		log.Fatal("usage: go run . [-write] CHECKOUT")
	}
	offers, err := loadPackages(flag.Arg(0))
	if err != nil {
		log.Fatal(err)
	}
	served, err := askServer(flag.Arg(0))
	if err != nil {
		log.Fatal(err)
	}
	act := compare
	if *write {
		act = record
	}
	if err := act(append(offers, served...)); err != nil {
		log.Fatal(err)
	}
}

func record(offers []offer) (err error) {
	for _, o := range offers {
		err = errors.Join(err, os.WriteFile(filepath.Join("listing", o.file()), []byte(o.list()), 0o644))
	}
	return err
}

func compare(offers []offer) error {
	files, err := os.ReadDir("listing")
	for _, file := range files {
		if problem := compareOne(offers, file.Name()); problem != nil {
			err = errors.Join(err, fmt.Errorf("%s: %w", file.Name(), problem))
		}
	}
	return err
}

func compareOne(offers []offer, file string) error {
	i := slices.IndexFunc(offers, func(o offer) bool { return o.file() == file })
	if i < 0 {
		return errors.New("the package is gone")
	}
	listing, err := os.ReadFile(filepath.Join("listing", file))
	if err != nil {
		return err
	}
	broken, err := offers[i].breaks(string(listing))
	if len(broken) > 0 {
		return fmt.Errorf("a program written against the release may break:\n\t%s", strings.Join(broken, "\n\t"))
	}
	return err
}
