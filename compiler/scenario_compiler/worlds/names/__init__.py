"""Names of people, places and companies. Released seeds keep their draws, so the shapes and lists never change."""

from scenario_compiler.worlds.names.shapes import company_name, is_person_name, person_name, place_name

__all__ = ["company_name", "is_person_name", "person_name", "place_name"]
