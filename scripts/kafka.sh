#!/usr/bin/env bash
# A one-node Apache Kafka on loopback, for tests, benchmarks and trying Hubbub without Docker.
set -euo pipefail

usage() {
  cat >&2 <<'END'
Usage: scripts/kafka.sh start|stop|run|install [--port 9092] [--controller-port PORT+1] [--dir .servers/kafka]

  start    start the broker in the background and wait until it serves; topics in --dir are kept
  stop     stop the broker that was started with this --dir
  run      run the broker in the foreground
  install  only fetch the broker's jars, which start and run do when needed

Needs Java 17 or later, and Maven for the first start.
END
  exit 2
}

fail() {
  echo "kafka.sh: $1" >&2
  exit 1
}

root=$(cd "$(dirname "$0")/.." && pwd)
pom=$root/scripts/kafka-pom.xml
jars=$root/.servers/kafka-jars-$(cksum <"$pom" | cut -d' ' -f1)
dir=$root/.servers/kafka
port=9092
controller_port=

[ $# -ge 1 ] || usage
action=$1
shift
while [ $# -gt 0 ]; do
  [ $# -ge 2 ] || usage
  case $1 in
    --port) port=$2 ;;
    --controller-port) controller_port=$2 ;;
    --dir) dir=$2 ;;
    *) usage ;;
  esac
  shift 2
done
[[ $port$controller_port =~ ^[0-9]+$ ]] || usage
controller_port=${controller_port:-$((port + 1))}
[[ $dir = /* ]] || dir=$PWD/$dir

java_options=(
  -Xms128m -Xmx512m -XX:+UseSerialGC -XX:TieredStopAtLevel=1 -Djava.net.preferIPv4Stack=true
  -Dorg.slf4j.simpleLogger.defaultLogLevel=warn -Dorg.slf4j.simpleLogger.showDateTime=true
  -Dorg.slf4j.simpleLogger.log.kafka.server.KafkaRaftServer=info -cp "$jars/*"
)

install() {
  command -v java >/dev/null || fail "Java is not on PATH; Kafka needs Java 17 or later"
  [ -d "$jars" ] && return
  command -v mvn >/dev/null || fail "Maven (mvn) is not on PATH; it fetches the broker"
  echo "Fetching Apache Kafka with Maven" >&2
  # Renamed when complete, so that an interrupted download is not taken for an install.
  mvn --quiet --batch-mode --strict-checksums --file "$pom" -DincludeScope=runtime -DoutputDirectory="$jars.$$" \
    org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies >&2
  if [ -d "$jars" ]; then rm -r "$jars.$$"; else mv "$jars.$$" "$jars"; fi
}

prepare() {
  is_running && fail "a broker is already running in $dir"
  install
  mkdir -p "$dir"
  cat >"$dir/server.properties" <<END
process.roles=broker,controller
node.id=1
controller.quorum.voters=1@127.0.0.1:$controller_port
controller.listener.names=CONTROLLER
listeners=PLAINTEXT://127.0.0.1:$port,CONTROLLER://127.0.0.1:$controller_port
advertised.listeners=PLAINTEXT://127.0.0.1:$port
log.dirs=data
auto.create.topics.enable=false
group.initial.rebalance.delay.ms=0
group.min.session.timeout.ms=1000
offsets.topic.num.partitions=1
offsets.topic.replication.factor=1
transaction.state.log.num.partitions=1
transaction.state.log.replication.factor=1
transaction.state.log.min.isr=1
log.cleaner.dedupe.buffer.size=16777216
END
  cd "$dir"
  [ -f data/meta.properties ] || java "${java_options[@]}" kafka.tools.StorageTool format --config server.properties \
    --cluster-id "$(java "${java_options[@]}" kafka.tools.StorageTool random-uuid)" >/dev/null
}

# The command line is checked too, because a stale pid may have passed to another program.
is_running() {
  command -v ps >/dev/null || fail "ps is not on PATH; it is in the package procps"
  [ -f "$dir/pid" ] && [[ $(ps -ww -o args= -p "$(cat "$dir/pid")") = *"kafka.Kafka $dir/server.properties" ]]
}

case $action in
  install)
    install
    ;;
  run)
    prepare
    echo $$ >pid
    exec java "${java_options[@]}" kafka.Kafka "$dir/server.properties"
    ;;
  start)
    prepare
    : >kafka.log
    nohup java "${java_options[@]}" kafka.Kafka "$dir/server.properties" >>kafka.log 2>&1 </dev/null &
    echo $! >pid
    until grep -q "Kafka Server started" kafka.log; do
      if ! kill -0 $! 2>/dev/null || [ $SECONDS -gt 600 ]; then
        kill $! 2>/dev/null || true
        grep -m 5 -E "ERROR|Exception" kafka.log >&2 || true
        fail "the broker did not start; its log is $dir/kafka.log"
      fi
      sleep 0.2
    done
    echo "Kafka is at 127.0.0.1:$port"
    ;;
  stop)
    if is_running; then
      kill "$(cat "$dir/pid")"
      while is_running; do sleep 0.2; done
    fi
    rm -f "$dir/pid"
    ;;
  *) usage ;;
esac
