package main

import (
	"os"

	"github.com/sheafdb/sheaf/internal/command"
	"github.com/sheafdb/sheaf/internal/tool/shell"
)

func cli(args []string) error {
	var manual []shell.Command
	for _, parent := range command.Table.All() {
		for _, c := range append([]*command.Command{parent}, parent.Subcommands...) {
			manual = append(manual, shell.Command{Name: c.Title(), Syntax: c.Syntax, Summary: c.Summary, Group: c.Group})
		}
	}
	os.Exit(shell.Main(args, manual)) // it has said what went wrong
	return nil
}
