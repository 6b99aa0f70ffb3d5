package compat

import (
	"cmp"
	"context"
	"io"
	"log"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/hibiken/asynq"
	"github.com/redis/go-redis/v9"
)

// concurrency is the number of handlers in a worker of a job library, in every driver.
const concurrency = 4

// A driver is the command line, less the role, of a program that follows the foreman's protocol.
type driver []string

func inGo(library string) driver   { return driver{os.Args[0], driverArgument, library} }
func inNode(library string) driver { return driver{"node", "node/build/driver.js", library} }
func inRuby(library string) driver { return driver{"ruby", "ruby/driver.rb", library} }

func inPython(library string) driver {
	return driver{cmp.Or(os.Getenv("SHEAF_COMPAT_PYTHON"), "python3"), "-B", "python/driver.py", library}
}

// A site is a group with a foreman, and the driver that works there.
type site struct {
	*group
	*foreman
	driver driver
}

func newSite(t *testing.T, d driver, trouble func(id, try int) int) site {
	t.Parallel()
	return site{startGroup(t), startForeman(t, trouble), d}
}

func (s site) command(role string) *exec.Cmd {
	cmd := exec.Command(s.driver[0], append(s.driver[1:len(s.driver):len(s.driver)], role)...)
	cmd.Env = append(os.Environ(), "SHEAF_FOREMAN="+s.addr, "SHEAF_NODES="+strings.Join(s.addrs, ","),
		"SHEAF_PASSWORD="+password, "PYTHONPATH="+filepath.Join("..", "examples", "queue-python"))
	cmd.Stderr = s.t.Output()
	return cmd
}

// hire starts the driver in a role.
func (s site) hire(role string) *exec.Cmd {
	cmd := s.command(role)
	// Celery has children, which must go with it.
	cmd.Stdout, cmd.SysProcAttr = cmd.Stderr, &syscall.SysProcAttr{Setpgid: true}
	ok(s.t, cmd.Start())
	s.t.Cleanup(func() {
		if cmd.ProcessState == nil {
			ok(s.t, syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL))
			kill(cmd)
		}
	})
	return cmd
}

// driverArgument, as the first, makes the test binary the driver for Go.
const driverArgument = "drive"

// go-redis leaves a silent Sentinel only if four reads time out within one dial.
const readTimeout, dialTimeout = 2 * time.Second, 10 * time.Second

func drive(library, role string) {
	ctx, nodes := context.Background(), strings.Split(os.Getenv("SHEAF_NODES"), ",")
	var push func(job string) error
	var work func()
	switch library {
	case "go-redis":
		client := redis.NewFailoverClient(&redis.FailoverOptions{
			MasterName: "mymaster", SentinelAddrs: nodes, Password: password, SentinelPassword: password,
			ReadTimeout: readTimeout, DialTimeout: dialTimeout,
		})
		push = func(job string) error { return client.RPush(ctx, "jobs", job).Err() }
		work = func() { forever(func() error { return leaseOne(ctx, client) }) }
	case "asynq":
		push, work = onAsynq(asynq.RedisFailoverClientOpt{
			MasterName: "mymaster", SentinelAddrs: nodes, Password: password, SentinelPassword: password,
			ReadTimeout: readTimeout, DialTimeout: dialTimeout,
		})
	default:
		push, work = inCluster(ctx, library, nodes)
	}
	if role == "work" {
		work()
	}
	forever(func() error {
		job := ask("next")
		err := push(job)
		if err == nil {
			ask("accepted/" + job)
		}
		return err
	})
}

func onAsynq(connection asynq.RedisConnOpt) (push func(job string) error, work func()) {
	client := asynq.NewClient(connection)
	return func(job string) error { _, err := client.Enqueue(asynq.NewTask(job, nil)); return err }, func() {
		log.Fatal(asynq.NewServer(connection, brisk(nil)).Run(asynq.HandlerFunc(func(_ context.Context, task *asynq.Task) error {
			ask("run/" + task.Type() + "/0")
			return nil
		})))
	}
}

func leaseOne(ctx context.Context, client redis.UniversalClient) error {
	command := redis.NewCmd(ctx, "bllease", 1, 1, "jobs", "left", 3000)
	command.SetFirstKeyPos(3)
	_ = client.Process(ctx, command) // its result has the error
	reply, err := command.Slice()
	if err != nil {
		return err
	}
	lease := reply[1].([]any)[0].([]any)
	ask("run/" + lease[1].(string) + "/0")
	return client.Do(ctx, "lack", "jobs", lease[0]).Err()
}

func forever(step func() error) {
	for {
		if err := step(); err != nil {
			log.Print(err)
			time.Sleep(100 * time.Millisecond)
		}
	}
}

func ask(path string) string {
	response := must(http.Get("http://" + os.Getenv("SHEAF_FOREMAN") + "/" + path))
	defer response.Body.Close()
	return string(must(io.ReadAll(response.Body)))
}
