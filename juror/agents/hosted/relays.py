"""The program that listens on loopback in a sandbox and carries connections over its own streams.

It is here twice because an image may have only one of the two languages, and Perl, which every
Debian and Ubuntu image has, comes there without most of its modules. Both speak in lines:
``@port N`` once, then ``@ID HEX`` for a connection's data and ``@ID`` with none for its end.
``@quit`` ends the relay. Any other line is the interpreter's stderr.
"""

PERL = r"""
use IO::Socket::INET; use IO::Select;
$0 = "juror-relay"; $| = 1; $SIG{PIPE} = "IGNORE"; binmode STDIN; binmode STDOUT;
my $door = IO::Socket::INET->new(LocalAddr => "127.0.0.1", Listen => 128) or die "$!\n";
print '@port ', $door->sockport, "\n";
my ($count, $input, %socket, %unsent, %ended) = (0, "");
sub drop { close delete $socket{$_[0]}; delete $unsent{$_[0]}; print "\@$_[0] \n" }
while (1) {
  my %id = map { fileno($socket{$_}) => $_ } keys %socket;
  my ($readable, $writable) = IO::Select::select(
    IO::Select->new(\*STDIN, $door, values %socket),
    IO::Select->new(map { $socket{$_} } grep { length $unsent{$_} } keys %socket), undef);
  for my $handle (@{$writable || []}) {
    my $id = $id{fileno $handle};
    my $size = syswrite $handle, $unsent{$id}, 65536;
    if ($size) { substr($unsent{$id}, 0, $size) = "" } elsif (!$!{EAGAIN}) { $unsent{$id} = "" }
  }
  for my $handle (@{$readable || []}) {
    if (fileno $handle == 0) {
      sysread(STDIN, $input, 65536, length $input) or exit;
      while ($input =~ s/^\@(\w+) ?(\w*)\n//) {
        exit if $1 eq "quit";
        next unless $socket{$1};
        if (length $2) { $unsent{$1} .= pack "H*", $2 } else { $ended{$1} = 1 }
      }
    } elsif (fileno $handle == fileno $door) {
      my $client = $door->accept or next;
      $client->blocking(0); $socket{++$count} = $client;
    } else {
      my $id = $id{fileno $handle};
      if (sysread $handle, my $data, 32768) { print "\@$id ", unpack("H*", $data), "\n" }
      else { drop $id }
    }
  }
  drop $_ for grep { $ended{$_} && !length $unsent{$_} } keys %socket;
}
"""

PYTHON = r"""
import os, socket, sys, threading, queue
door = socket.socket(); door.bind(("127.0.0.1", 0)); door.listen(128)
lock, unsent = threading.Lock(), {}
def say(name, text):
    with lock: print("@%s %s" % (name, text), flush=True)
def start(work, *args): threading.Thread(target=work, args=args, daemon=True).start()
def read(name, client):
    try:
        for data in iter(lambda: client.recv(32768), b""): say(name, data.hex())
    except OSError: pass
    say(name, "")
def write(name, client):
    try:
        for data in iter(unsent[name].get, b""): client.sendall(data)
        client.shutdown(socket.SHUT_RDWR)
    except OSError: pass
def accept():
    while True:
        client, name = door.accept()[0], str(len(unsent) + 1)
        unsent[name] = queue.Queue(); start(read, name, client); start(write, name, client)
start(accept); say("port", door.getsockname()[1])
for line in sys.stdin:
    name, _, data = line[1:].strip().partition(" ")
    if name == "quit": break
    unsent[name].put(bytes.fromhex(data))
os._exit(0)
"""

#: Its arguments are the two programs.
LAUNCHER = """
perl -MIO::Socket::INET -MIO::Select -e 1 2>/dev/null && exec perl -e "$1"
command -v python3 >/dev/null && exec python3 -I -c "$2"
echo 'the image has neither perl nor python3'
"""
