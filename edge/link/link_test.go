package link

import (
	"context"
	"log/slog"
	"net"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/vfs"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"github.com/headwater-sql/headwater/catalog"
	"github.com/headwater-sql/headwater/connectors"
	"github.com/headwater-sql/headwater/internal/flow"
)

const testToken = "tøken"

var quiet = slog.New(slog.DiscardHandler)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func openRuntime(t *testing.T, node string) *flow.Runtime {
	r, err := flow.Open(flow.Config{Host: connectors.Host{Node: node, DataDir: "/data"}, FS: vfs.NewMem()})
	check(t, err)
	t.Cleanup(func() { check(t, r.Close()) })
	return r
}

// startHub serves on a free loopback port.
func startHub(t *testing.T) (h *Hub, address string) {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	h = NewHub(openRuntime(t, ""), testToken, quiet)
	served := make(chan error)
	go func() { served <- h.Serve(l) }()
	t.Cleanup(func() {
		h.Close()
		check(t, <-served)
	})
	return h, l.Addr().String()
}

// introduce opens a link with the given first message, and returns the answer.
func introduce(t *testing.T, address string, first *message, tokens ...string) (answer message, err error) {
	conn, err := grpc.NewClient("passthrough:///"+address, grpc.WithTransportCredentials(insecure.NewCredentials()),
		grpc.WithNoProxy(), grpc.WithDefaultCallOptions(grpc.ForceCodec(codec{})))
	check(t, err)
	defer conn.Close()
	ctx := metadata.NewOutgoingContext(t.Context(), metadata.MD{tokenHeader: tokens})
	stream, err := conn.NewStream(ctx, &streamDesc, "/"+serviceName+"/"+streamDesc.StreamName)
	check(t, err)
	_ = stream.SendMsg(first) // if that fails, receiving says why
	err = stream.RecvMsg(&answer)
	return answer, err
}

func TestHubRefusals(t *testing.T) {
	hub, address := startHub(t)
	greeting := func(change func(*hello)) *message {
		h := &hello{Version: Version, Node: flow.Node{Name: "north", Identity: "one"}}
		change(h)
		return &message{Hello: h}
	}
	good := greeting(func(*hello) {})
	wantRefusal := func(want string, first *message, tokens ...string) {
		t.Helper()
		if _, err := introduce(t, address, first, tokens...); status.Code(err) != codes.PermissionDenied || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want a refusal with %q", err, want)
		}
	}
	for _, tokens := range [][]string{nil, {""}, {testToken + "x"}, {"wrong", testToken}} {
		wantRefusal("the join token is wrong", good, tokens...)
	}
	wantRefusal("must introduce the node", &message{Entry: 1}, testToken)
	wantRefusal("link version 2, and the server version 1", greeting(func(h *hello) { h.Version++ }), testToken)
	wantRefusal("cannot be named", greeting(func(h *hello) { h.Name = ServerName }), testToken)
	wantRefusal("belongs to another server", greeting(func(h *hello) { h.Server = "other" }), testToken)
	wantRefusal("older than the node's", greeting(func(h *hello) { h.Acked, h.Last = 3, 5 }), testToken)
	if now, err := hub.runtime.Status(t.Context()); err != nil || len(now.Nodes) > 0 {
		t.Fatalf("refused nodes were recorded: %+v, %v", now.Nodes, err)
	}

	answer, err := introduce(t, address, good, testToken)
	if err != nil || answer.Welcome == nil || *answer.Welcome != (welcome{Server: hub.runtime.Identity()}) {
		t.Fatalf("a good node got %+v, %v", answer, err)
	}
	wantRefusal("another data directory", greeting(func(h *hello) { h.Identity = "two" }), testToken)
}

func TestAgentStopsWhenRefusedAndKeepsToItsServer(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	hub, address := startHub(t)
	r := openRuntime(t, "north")
	agent := Agent{Runtime: r, Node: flow.Node{Name: "north", Identity: r.Identity()}, Address: address, Token: "wrong", Log: quiet}
	if err := agent.Run(ctx); err == nil || !strings.Contains(err.Error(), "the join token is wrong") {
		t.Fatalf("with a wrong token: %v", err)
	}

	agent.Token = testToken
	linked, leave := context.WithCancel(ctx)
	defer leave()
	left := make(chan error, 1)
	go func() { left <- agent.Run(linked) }()
	for server := ""; server != hub.runtime.Identity() || len(hub.Online()) == 0; server, _ = r.Server() {
		check(t, ctx.Err())
		time.Sleep(time.Millisecond)
	}
	leave()
	check(t, <-left)

	_, agent.Address = startHub(t)
	if err := agent.Run(ctx); err == nil || !strings.Contains(err.Error(), "belongs to another server") {
		t.Errorf("at a second server: %v", err)
	}
}

func TestNames(t *testing.T) {
	for name, valid := range map[string]bool{
		"a": true, "Gate-1.north_2": true, strings.Repeat("n", 63): true,
		"": false, "-a": false, "a b": false, "a\n": false, "é": false, ServerName: false, strings.Repeat("n", 64): false,
	} {
		if err := CheckName(name); (err == nil) != valid {
			t.Errorf("%q: %v", name, err)
		}
	}
}

var sampleMessages = []message{
	{},
	{Hello: &hello{Version: Version, Node: flow.Node{Name: "n", Labels: catalog.Labels{"a": "b"}}, Acked: 1, Last: 1<<64 - 1}},
	{Entry: 7, payload: []byte("\x00\xff{}")},
	{Assignment: &assignment{}, Durable: 3, Flush: 4},
	{Assignment: &assignment{Objects: []*catalog.Object{catalog.DeadLetters}}},
	{Flushed: &flushed{Number: 1, Error: "no"}, Sources: []flow.SourceStatus{{Name: "s", Watermark: -1 << 63}}},
}

func TestMessagesSurviveTheCodec(t *testing.T) {
	for _, want := range sampleMessages {
		data, err := codec{}.Marshal(&want)
		check(t, err)
		for n := range len(data) - len(want.payload) {
			if (codec{}).Unmarshal(data[:n], new(message)) == nil {
				t.Errorf("%d bytes of %q were accepted", n, data)
			}
		}
		var got message
		check(t, codec{}.Unmarshal(data, &got))
		clear(data) // gRPC reuses the buffer
		if len(got.payload) == 0 {
			got.payload = nil
		}
		if !reflect.DeepEqual(got, want) {
			t.Errorf("got %+v, want %+v", got, want)
		}
	}
}

func FuzzCodec(f *testing.F) {
	for _, m := range sampleMessages {
		data, _ := codec{}.Marshal(&m)
		f.Add(data)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		var m, again message
		if (codec{}).Unmarshal(data, &m) != nil {
			return
		}
		data, err := codec{}.Marshal(&m)
		check(t, err)
		check(t, codec{}.Unmarshal(data, &again))
		if again.Entry != m.Entry || string(again.payload) != string(m.payload) {
			t.Errorf("%+v came back as %+v", m, again)
		}
	})
}
