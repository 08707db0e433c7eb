package report

import (
	"io"
	"os"
	"runtime"
	"strings"

	"github.com/charmbracelet/x/ansi"
	"golang.org/x/term"
	"k8s.io/cli-runtime/pkg/printers"
)

// palette colours text if it is true.
type palette bool

func paletteFor(w io.Writer) palette { return palette(printers.AllowsColorOutput(w)) }

func (p palette) paint(colour ansi.BasicColor, text string) string {
	if !p {
		return text
	}
	return ansi.Style{}.ForegroundColor(colour).Styled(text)
}

// console is stderr: lines that stay, and beneath them, on a terminal, a frame that is redrawn.
// The cursor rests at the top of the frame, which is the only place still known after a resize has rewrapped it.
type console struct {
	palette
	out io.Writer
	// size is nil if the cursor cannot be moved.
	size   func() (width, height int)
	framed bool
}

func newConsole(out io.Writer) *console {
	c := &console{out: out, palette: paletteFor(out)}
	if file, ok := out.(*os.File); ok && movesCursor(file) {
		c.size = func() (int, int) {
			width, height, _ := term.GetSize(int(file.Fd()))
			return width, height
		}
	}
	return c
}

// movesCursor follows printers.AllowsColorOutput, but for NO_COLOR. A terminal with no size is a CI runner's.
func movesCursor(file *os.File) bool {
	width, _, err := term.GetSize(int(file.Fd()))
	oldWindows := runtime.GOOS == "windows" && os.Getenv("WT_SESSION") == ""
	return err == nil && width > 0 && os.Getenv("TERM") != "dumb" && os.Getenv("CI") == "" && !oldWindows
}

// println prints in place of the frame, which the next draw brings back.
func (c *console) println(text string) {
	if c.framed {
		// From the second column: in the first, tmux may take it for clearing the screen, and keep a copy.
		text, c.framed = "\r "+ansi.EraseScreenBelow+"\r"+text, false
	}
	io.WriteString(c.out, text+"\n") //nolint:errcheck // There is nowhere left to say so.
}

// draw replaces the frame, whose lines must fit the terminal.
func (c *console) draw(lines []string) {
	frame := "\r" + strings.Join(lines, ansi.EraseLineRight+"\n") + ansi.EraseScreenBelow + "\r"
	if len(lines) > 1 {
		frame += ansi.CursorUp(len(lines) - 1)
	}
	c.framed = true
	io.WriteString(c.out, frame) //nolint:errcheck // There is nowhere left to say so.
}
