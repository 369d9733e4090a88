from typing import Any

from django import forms
from django.contrib.admin.forms import AdminAuthenticationForm

from studyapp.accounts.models import User
from studyapp.accounts.services import user_find


class SignInForm(AdminAuthenticationForm):
    error_messages = {
        **AdminAuthenticationForm.error_messages,
        "invalid_login": "That username or e-mail address does not go with that password.",
    }

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, label_suffix="", **kwargs)
        self.fields["username"].label = "Username or e-mail address"

    def clean_username(self) -> str:
        """Tablets begin an address with a capital letter."""
        typed = self.cleaned_data["username"]
        return person.username if (person := user_find(typed)) else typed


class PersonForm(forms.ModelForm):
    class Meta:
        model = User
        fields = ["email", "can_create", "is_superuser", "is_active"]
        labels = {"is_superuser": "Administrator", "is_active": "May sign in"}
        help_texts = {
            "is_superuser": "Sees and manages everything here, including other people’s work.",
            "is_active": "Untick this when they leave. The audit trail keeps their name.",
        }

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.label_suffix = ""
        self.signs_in_by_email = self.instance.username == self.instance.email.lower()
        self.fields["email"] = forms.EmailField(
            label="E-mail address", max_length=150, required=self.signs_in_by_email
        )

    def clean_email(self) -> str:
        email = self.cleaned_data["email"]
        if email and "email" in self.changed_data and user_find(email) not in (None, self.instance):
            raise forms.ValidationError("Someone already signs in with this address.")
        return email

    def clean(self) -> None:
        super().clean()
        administrators = User.objects.filter(is_superuser=True, is_active=True)
        stays_one = self.cleaned_data["is_superuser"] and self.cleaned_data["is_active"]
        if not stays_one and not administrators.exclude(pk=self.instance.pk).exists():
            raise forms.ValidationError("This is the only administrator. Make someone else one first.")

    def save(self, commit: bool = True) -> User:
        self.instance.is_staff = True
        if self.signs_in_by_email:
            self.instance.username = self.instance.email.lower()
        return super().save(commit)
