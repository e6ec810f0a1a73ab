package console

import (
	"compress/gzip"
	"errors"
	"io"
	"mime"
	"net/http"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/headwater-sql/headwater/connectors/format"
	"github.com/headwater-sql/headwater/internal/engine"
	"github.com/headwater-sql/headwater/internal/flow"
	"github.com/headwater-sql/headwater/sql/sqlerr"
	"github.com/headwater-sql/headwater/sql/types"
)

// The limits of a push.
const (
	maxPushBytes = 16 << 20
	// maxPushingBytes bounds all the requests that are being read or wait for their epoch.
	maxPushingBytes = 16 * maxPushBytes
	maxKeyBytes     = 256
	// pushPatience is how long a client may take to send its rows.
	pushPatience = time.Minute
)

// pushes serves POST /push/{source}.
type pushes struct {
	engine *engine.Engine
	room   *semaphore.Weighted
}

func newPushes(e *engine.Engine) pushes {
	return pushes{engine: e, room: semaphore.NewWeighted(maxPushingBytes)}
}

type receipt struct {
	Rows     int64     `json:"rows"`
	Rejected int64     `json:"rejected"`
	Repeat   bool      `json:"repeat,omitempty"`
	Problems []problem `json:"problems,omitempty"`
}

type problem struct {
	Position string `json:"position"`
	Reason   string `json:"reason"`
	Detail   string `json:"detail"`
}

func (p pushes) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(pushPatience)) // only a test's recorder has none
	got, err := p.push(req)
	if err != nil {
		refuse(w, err)
		return
	}
	reply := receipt{Rows: got.Rows, Rejected: got.Rejected, Repeat: got.Repeat}
	for _, each := range got.Problems {
		reply.Problems = append(reply.Problems, problem(each))
	}
	answer(w, http.StatusOK, reply)
}

func (p pushes) push(req *http.Request) (none flow.Receipt, err error) {
	role, err := authenticate(p.engine, req)
	if err != nil {
		return none, err
	}
	inlet, err := p.engine.Inlet(role, req.PathValue("source"))
	if err != nil {
		return none, err
	}
	key := req.Header.Get("Idempotency-Key")
	if len(key) > maxKeyBytes || types.CheckText([]byte(key)) != nil {
		return none, sqlerr.Invalid("Idempotency-Key must be text of at most %d bytes", maxKeyBytes)
	}
	media, parameters, _ := mime.ParseMediaType(req.Header.Get("Content-Type")) // without one, the source's options hold
	if strings.HasPrefix(media, "multipart/") {
		return none, sqlerr.Unsupported("a multipart body", "Send the rows as the whole body, as curl --data-binary @file does.")
	}
	body := &heldBody{room: p.room}
	defer func() { p.room.Release(int64(len(body.text))) }()
	if err := body.read(req); err != nil {
		return none, err
	}
	return inlet.Push(formatOf(media), parameters["charset"], key, body.text)
}

// formatOf returns the format that a media type names, or "".
func formatOf(media string) format.Name {
	switch {
	case strings.Contains(media, "json"):
		return format.JSON
	case strings.HasSuffix(media, "csv"), media == "text/tab-separated-values", media == "application/vnd.ms-excel": // which Windows calls a .csv
		return format.CSV
	}
	return ""
}

// heldBody is a request's text, which takes its room as it arrives.
type heldBody struct {
	room *semaphore.Weighted
	text []byte
}

var errTooLarge = sqlerr.New(sqlerr.ProgramLimitExceeded, "one request may hold at most %d MiB of text", maxPushBytes>>20).WithHint("Send the rows in several requests.")

func (b *heldBody) read(req *http.Request) (err error) {
	if req.ContentLength > maxPushBytes {
		return errTooLarge
	}
	var body io.Reader = req.Body
	switch encoding := strings.ToLower(req.Header.Get("Content-Encoding")); encoding {
	case "", "identity":
	case "gzip":
		body, err = gzip.NewReader(body)
	default:
		return sqlerr.Unsupported("Content-Encoding "+strconv.Quote(encoding), "Use gzip, or none.")
	}
	if err == nil {
		_, err = io.Copy(b, body)
	}
	if _, ours := errors.AsType[*sqlerr.Error](err); err != nil && !ours {
		return sqlerr.New(sqlerr.ProtocolViolation, "the request's body cannot be read: %v", err)
	}
	return err
}

func (b *heldBody) Write(more []byte) (int, error) {
	switch {
	case len(b.text)+len(more) > maxPushBytes:
		return 0, errTooLarge
	case !b.room.TryAcquire(int64(len(more))):
		return 0, sqlerr.New(sqlerr.InsufficientResources, "too many rows are waiting to be taken")
	}
	b.text = append(b.text, more...)
	return len(more), nil
}
