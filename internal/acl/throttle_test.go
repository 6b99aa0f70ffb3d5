package acl

import (
	"fmt"
	"testing"
	"time"
)

func TestGuessesAreBoundedHoweverManyConnections(t *testing.T) {
	var throttle Throttle
	now, answered := time.Unix(1e9, 0), 0
	for i := range 10_000 { // a hundred seconds, from every port and address of one host
		now = now.Add(10 * time.Millisecond)
		if _, ok := throttle.Admit(Attempt{Address: fmt.Sprintf("[2001:db8::%x]:%d", i, i), Name: "app", Password: fmt.Append(nil, i)}, now); ok {
			answered++
		}
	}
	if answered < 100 || answered > 125 {
		t.Errorf("%d guesses were answered", answered)
	}
	right := Attempt{Address: "[2001:db8::1]:1", Name: "app", Right: true}
	if wait, ok := throttle.Admit(right, now); ok && wait < MaxQueue-MaxDelay {
		t.Errorf("a right guess stands out, after %v", wait)
	}
	for _, innocent := range []Attempt{{Address: "192.0.2.1:1", Name: "app", Right: true}, {Address: right.Address, Name: "admin", Right: true}} {
		if wait, ok := throttle.Admit(innocent, now); wait != 0 || !ok {
			t.Errorf("%v waits %v, %v", innocent, wait, ok)
		}
	}
	right.Right = false
	if wait, ok := throttle.Admit(right, now.Add(2*ForgetAfter)); wait != 0 || !ok {
		t.Errorf("later a mistake waits %v, %v", wait, ok)
	}
}

func TestAStalePasswordIsSlowedAndHoldsNobodyUp(t *testing.T) {
	var throttle Throttle
	now, stale := time.Unix(1e9, 0), Attempt{Password: []byte("old")}
	for i := 1; i <= 100; i++ {
		if wait, ok := throttle.Admit(stale, now); !ok || (wait == 0) != (i <= FreeFailures) || i > 20 && wait != MaxDelay {
			t.Fatalf("failure %d waits %v, %v", i, wait, ok)
		}
	}
	if wait, ok := throttle.Admit(Attempt{Right: true}, now); wait != 0 || !ok {
		t.Errorf("the new password waits %v, %v", wait, ok)
	}
	if _, ok := throttle.Admit(Attempt{Right: true, Impatient: true}, now); ok {
		t.Error("a client that cannot wait was answered")
	}
}
