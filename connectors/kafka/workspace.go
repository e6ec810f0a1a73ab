package kafka

import (
	"errors"
	"sync"

	"github.com/twmb/franz-go/pkg/kgo"
)

const (
	// unpackedBytes is how much of a piece is decompressed before the rest is left for the
	// next fetch, and maxBatchBytes is the most that one batch may hold.
	unpackedBytes = 32 << 20
	maxBatchBytes = 256 << 20
	// No more than these are kept for reuse: the records of a piece, and the bytes of a batch.
	keptRecords, keptBytes = 1 << 15, 2 << 20
)

// workspace is the memory that kgo unpacks one piece into.
type workspace struct {
	decompressor kgo.Decompressor
	// batches have been decompressed, to size bytes in all. refused is set if one more was not.
	batches [][]byte
	size    int
	refused bool

	records []kgo.Record
	// asked counts records, which may be more than there are.
	asked int
}

var errRationUsed = errors.New("enough is decompressed for now")

func (w *workspace) Decompress(src []byte, codec kgo.CompressionCodecType) ([]byte, error) {
	if w.refused = w.size >= unpackedBytes; w.refused {
		return nil, errRationUsed
	}
	out, err := w.decompressor.Decompress(src, codec)
	w.batches, w.size = append(w.batches, out), w.size+len(out)
	return out, err
}

func (w *workspace) GetRecords(n int) []kgo.Record {
	if w.asked += n; w.asked > len(w.records) {
		return nil
	}
	return w.records[w.asked-n : w.asked : w.asked]
}

func (*workspace) PutRecords([]kgo.Record) {}

// reset also lets go of the response that the records point into.
func (w *workspace) reset() {
	for _, batch := range w.batches {
		spareBatches.PutDecompressBytes(batch)
	}
	if clear(w.batches); w.asked > len(w.records) && len(w.records) < keptRecords {
		w.records = make([]kgo.Record, min(w.asked+w.asked/4, keptRecords))
	} else {
		clear(w.records[:min(w.asked, len(w.records))])
	}
	w.batches, w.size, w.refused, w.asked = w.batches[:0], 0, false, 0
}

// spareBatches is where a client's decompressor finds memory.
var spareBatches = new(batchPool)

type batchPool struct{ pool sync.Pool }

func (p *batchPool) GetDecompressBytes([]byte, kgo.CompressionCodecType) []byte {
	if spare, ok := p.pool.Get().(*[]byte); ok {
		return *spare
	}
	return nil
}

func (p *batchPool) PutDecompressBytes(batch []byte) {
	if 0 < cap(batch) && cap(batch) <= keptBytes {
		p.pool.Put(&batch)
	}
}
