// What the server sends.

type Point = [number, number];

interface RouteMap {
  title: string;
  route: Point[];
  landmarks: { name: string; icon: string; x: number; y: number }[];
  terrain: { kind: string; outline: string }[];
}

interface Task {
  map: RouteMap;
  practice: boolean;
  done: boolean;
}

interface About {
  folder: string;
  longest_s: number;
  room_s: number;
  unfinished: number;
  max_mb: number;
  gives_text: boolean;
  is_blind: boolean;
  patience: number;
}

interface Dialogue {
  id: string;
  speaker: string;
  map: string;
  started: string;
  duration_s: number;
  units: number;
  labellers: number;
  judges: number;
  is_own: boolean;
  labelled: number;
  is_judged: boolean;
}

interface Unit {
  text: string;
  prompt: string | null;
  label: string | null;
}

interface Table {
  title: string;
  header: string[];
  rows: string[][];
  note: string;
}

interface Live {
  type: "live";
  t: number;
  pitch_hz: number[];
  intensity_db: number[];
  phase: string;
  wait_s: number | null;
  progress: number;
}

type TurnEvent = { type: "event"; t: number } & (
  | { event_type: "speech" }
  | { event_type: "pause"; end: number; text: string; probability: number; wait: number; noise: boolean }
  | { event_type: "hold" | "commit"; text: string }
  | { event_type: "respond"; text: string; end: number }
  | { event_type: "restore"; interval: number }
  | { event_type: "cancel"; reason: string }
);

type Say = { type: "say"; number: number; text: string; audio: string };
type Ending = "arrived" | "stopped" | "limit" | "closed";

type ServerMessage =
  | Live
  | TurnEvent
  | Say
  | { type: "started"; limit_s: number; dialogue: string | null }
  | { type: "hush" }
  | { type: "closing" }
  | { type: "ended"; reason: Ending }
  | { type: "error"; message: string };

// An audio worklet's globals, which TypeScript's own libraries lack.

declare const sampleRate: number;
declare class AudioWorkletProcessor {
  port: MessagePort;
}
declare function registerProcessor(name: string, processor: new () => AudioWorkletProcessor): void;
