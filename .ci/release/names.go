package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"
)

// names are those of one kind that a running server shows. Their listing has one a line.
type names struct {
	kind string
	all  []string
}

func (n names) file() string { return n.kind + ".txt" }

func (n names) list() string {
	return strings.Join(slices.Compact(slices.Sorted(slices.Values(n.all))), "\n") + "\n"
}

func (n names) breaks(listing string) (broken []string, _ error) {
	for _, name := range strings.Fields(listing) {
		if !slices.Contains(n.all, name) {
			broken = append(broken, name+": removed")
		}
	}
	return broken, nil
}

// askServer builds a checkout's server, runs it on loopback, and gathers its names.
func askServer(checkout string) ([]offer, error) {
	dir, err := os.MkdirTemp("", "sheaf")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	binary, socket := filepath.Join(dir, "sheaf"), filepath.Join(dir, "socket")
	if out, err := exec.Command("go", "build", "-C", checkout, "-o", binary, "./cmd/sheaf").CombinedOutput(); err != nil {
		return nil, fmt.Errorf("building the server: %w\n%s", err, out)
	}
	probe, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	probe.Close()
	ctx, stop := context.WithTimeout(context.Background(), time.Minute)
	defer stop()
	server := exec.CommandContext(ctx, binary, "--port", "0", "--unixsocket", socket, "--http", probe.Addr().String(),
		"--dir", filepath.Join(dir, "data"), "--loglevel", "warning")
	server.Stderr = os.Stderr
	if err := server.Start(); err != nil {
		return nil, err
	}
	defer server.Wait() //nolint:errcheck // it is killed
	defer stop()
	metricsURL := "http://" + probe.Addr().String() + "/metrics"
	for _, err := scrape(metricsURL); err != nil; _, err = scrape(metricsURL) {
		if time.Sleep(20 * time.Millisecond); ctx.Err() != nil {
			return nil, fmt.Errorf("the server does not answer: %w", err)
		}
	}
	client := redis.NewClient(&redis.Options{Network: "unix", Addr: socket})
	defer client.Close()
	return gather(ctx, client, metricsURL)
}

var (
	infoField = regexp.MustCompile(`(?m)^(\w+):`)
	// A series is known by its name and those of its labels.
	series     = regexp.MustCompile(`(?m)^(\w+(?:\{.*\})?) `)
	labelValue = regexp.MustCompile(`="[^"]*"`)
)

func gather(ctx context.Context, client *redis.Client, metricsURL string) ([]offer, error) {
	setErr := client.Set(ctx, "key", "value", 0).Err() // some series are of a database in use
	commands, commandsErr := client.CommandList(ctx, nil).Result()
	settings, settingsErr := client.ConfigGet(ctx, "*").Result()
	info, infoErr := client.Info(ctx, "server", "clients", "memory", "persistence", "stats", "replication", "cpu", "cluster").Result()
	metrics, metricsErr := scrape(metricsURL)
	return []offer{
		names{"commands", commands},
		names{"settings", slices.Collect(maps.Keys(settings))},
		names{"info", captured(infoField, info)},
		names{"metrics", captured(series, labelValue.ReplaceAllString(metrics, ""))},
	}, errors.Join(setErr, commandsErr, settingsErr, infoErr, metricsErr)
}

func scrape(url string) (string, error) {
	response, err := http.Get(url)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return "", errors.New(response.Status)
	}
	text, err := io.ReadAll(response.Body)
	return string(text), err
}

func captured(pattern *regexp.Regexp, text string) (all []string) {
	for _, match := range pattern.FindAllStringSubmatch(text, -1) {
		all = append(all, match[1])
	}
	return all
}
