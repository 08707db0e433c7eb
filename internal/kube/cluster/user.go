package cluster

import (
	"context"
	"encoding/json"
	"sync"
	"time"
)

const (
	// userGrace is how long a write waits for the user's name, from when the first is ready to go.
	userGrace = 500 * time.Millisecond
	// maxUserBytes keeps a name from crowding a record.
	maxUserBytes = 512
)

// A User finds out, with one request beside the others, who the server takes the client to be.
// The name is only a detail, so the request is not retried, and no failure is reported.
type User struct {
	ask  func()
	name func() string
}

// User sends nothing until it is asked, which may be after ctx has ended.
func (c *Client) User(ctx context.Context) *User {
	answer := make(chan string, 1)
	ask := sync.OnceFunc(func() { go func() { answer <- c.userName(context.WithoutCancel(ctx)) }() })
	return &User{ask: ask, name: sync.OnceValue(func() string {
		ask()
		select {
		case name := <-answer:
			return name
		case <-time.After(userGrace):
			return ""
		}
	})}
}

// Ask sends the request, unless it has been sent, and does not wait for the answer.
func (u *User) Ask() { u.ask() }

// Name waits briefly for the answer. It is empty if there is none.
func (u *User) Name() string { return u.name() }

func (c *Client) userName(ctx context.Context) string {
	body, err := c.rest.Post().AbsPath("/apis/authentication.k8s.io/v1/selfsubjectreviews").MaxRetries(0).SetHeader("Content-Type", "application/json").
		Body([]byte(`{"apiVersion":"authentication.k8s.io/v1","kind":"SelfSubjectReview"}`)).DoRaw(ctx)
	var review struct {
		Status struct {
			UserInfo struct {
				Username string `json:"username"`
			} `json:"userInfo"`
		} `json:"status"`
	}
	if err != nil || json.Unmarshal(body, &review) != nil || len(review.Status.UserInfo.Username) > maxUserBytes {
		return ""
	}
	return review.Status.UserInfo.Username
}
